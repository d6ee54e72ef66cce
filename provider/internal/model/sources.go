package model

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/ec2ops/pulumi-ec2ops/provider/internal/tags"
)

// LastGoodKey is the group tag that says what a rollout would roll back to.
const LastGoodKey = tags.Prefix + "last-good"

const configurationPrefix = "configuration="

// TemplateVersion is a numbered version of a launch template.
type TemplateVersion struct {
	ID      string
	Version int64
}

// Sources are what instances launch from: template versions, or a launch configuration.
type Sources struct {
	Templates           []TemplateVersion
	LaunchConfiguration string
}

// LastGood is the value of the tag: "v1:lt-1=3 lt-2=7" or "v1:configuration=name".
func (s Sources) LastGood() string {
	if s.LaunchConfiguration != "" {
		return tags.Format + configurationPrefix + s.LaunchConfiguration
	}
	var words []string
	for _, template := range s.Templates {
		words = append(words, fmt.Sprintf("%s=%d", template.ID, template.Version))
	}
	return tags.Format + strings.Join(words, " ")
}

// ParseLastGood reads the value of the tag.
func ParseLastGood(value string) (Sources, error) {
	unreadable := fmt.Errorf("the tag %s=%q is not in a format that this release knows", LastGoodKey, value)
	text, ok := strings.CutPrefix(value, tags.Format)
	if !ok || text == "" {
		return Sources{}, unreadable
	}
	if name, ok := strings.CutPrefix(text, configurationPrefix); ok {
		return Sources{LaunchConfiguration: name}, nil
	}
	var sources Sources
	for word := range strings.FieldsSeq(text) {
		id, number, _ := strings.Cut(word, "=")
		version, err := strconv.ParseInt(number, 10, 64)
		if err != nil {
			return Sources{}, unreadable
		}
		sources.Templates = append(sources.Templates, TemplateVersion{id, version})
	}
	return sources, nil
}
