package asg

import (
	"context"
	"fmt"
	"strings"

	"github.com/ec2ops/pulumi-ec2ops/provider/internal/tags"
	"github.com/ec2ops/pulumi-ec2ops/provider/rollout"
)

// The group's own bookkeeping tags. They are stored data: see docs/stored-data.md.
const (
	journalKey = tags.Prefix + "rollout"
	cutoffKey  = tags.Prefix + "replace"
	refreshKey = tags.Prefix + "refresh"
)

// cutoff makes instances stale for their age, so that a change of triggers replaces each once,
// however many runs that takes.
type cutoff struct {
	// triggers is a digest of the triggers that were last acted on, or empty.
	triggers string
	// launched is the Unix second, by EC2's clock, of the newest instance to replace, or 0.
	launched int64
}

const cutoffFormat = tags.Format + "launched=%d triggers=%s"

// String is the tag's value, or empty if there is nothing to remember.
func (c cutoff) String() string {
	if c == (cutoff{}) {
		return ""
	}
	if c.triggers == "" {
		c.triggers = "none"
	}
	return fmt.Sprintf(cutoffFormat, c.launched, c.triggers)
}

func triggersDigest(triggers []string) string {
	if len(triggers) == 0 {
		return ""
	}
	return tags.Digest(triggers)
}

func (g *group) readMarks() error {
	unreadable := func(key string) error {
		return fmt.Errorf("group %s has the tag %s=%q, which this release cannot read; nothing was changed. "+
			"Upgrade the provider, or check the group's sizes and delete the tag", g.name, key, g.tags[key])
	}
	if value, ok := g.tags[journalKey]; ok {
		text, known := strings.CutPrefix(value, tags.Format)
		journal, err := rollout.ParseJournal(text)
		if !known || err != nil {
			return unreadable(journalKey)
		}
		g.journal = &journal
	}
	if value, ok := g.tags[cutoffKey]; ok {
		if _, err := fmt.Sscanf(value, cutoffFormat, &g.cutoff.launched, &g.cutoff.triggers); err != nil {
			return unreadable(cutoffKey)
		}
		g.cutoff.triggers = strings.TrimPrefix(g.cutoff.triggers, "none")
	}
	return nil
}

// mark writes bookkeeping tags, unless they are already so. An empty value removes the tag.
func (d *deployment) mark(ctx context.Context, marks map[string]string) error {
	set := map[string]tag{}
	var remove []string
	for key, value := range marks {
		switch {
		case d.marks[key] == value:
		case value == "":
			remove = append(remove, key)
		default:
			set[key] = tag{value: value}
			// If the reply is lost the tag may be there, and has to be removed in the end.
			d.marks[key] = "unconfirmed"
		}
	}
	if err := d.writeTags(ctx, d.name, set, remove); err != nil {
		return err
	}
	for key, value := range marks {
		d.marks[key] = value
	}
	return nil
}

func (d *deployment) markJournal(ctx context.Context, journal rollout.Journal) error {
	return d.mark(ctx, map[string]string{journalKey: tags.Format + journal.String()})
}
