package main

import (
	"bytes"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/pulumi/pulumi/pkg/v3/codegen/schema"
)

const preamble = `<!-- Generated from schema.json by tools/generate. Do not edit. -->

# Reference

Names are those of TypeScript and YAML. Python writes them in snake_case, and Go with a capital.
Each input of a resource is also an output. The examples here are TypeScript; the schema and each
SDK have them in the other languages.
`

var (
	shortcode     = regexp.MustCompile(`(?m)^\{\{% /?examples? %\}\}\n?`)
	otherLanguage = regexp.MustCompile("(?ms)^```(python|go|yaml)\n.*?^```\n?")
	blankLines    = regexp.MustCompile(`\n{3,}`)
)

// page is a Markdown document being written.
type page struct{ bytes.Buffer }

// reference renders the schema as one page.
func reference(spec schema.PackageSpec) []byte {
	var p page
	p.WriteString(preamble + "\n")
	for _, token := range slices.Concat(sortedKeys(spec.Resources), sortedKeys(spec.Functions)) {
		p.linef("- %s", link(token))
	}
	p.linef("- [Provider configuration](#provider-configuration)\n- [Types](#types)")

	for _, token := range sortedKeys(spec.Resources) {
		resource := spec.Resources[token]
		p.section("##", typeName(token), resource.Description)
		p.properties("### Inputs", resource.InputProperties, resource.RequiredInputs)
		outputs := maps.Clone(resource.Properties)
		maps.DeleteFunc(outputs, func(name string, _ schema.PropertySpec) bool {
			_, input := resource.InputProperties[name]
			return input
		})
		p.properties("### Outputs", outputs, nil)
	}
	for _, token := range sortedKeys(spec.Functions) {
		function := spec.Functions[token]
		p.section("##", typeName(token), function.Description)
		p.properties("### Inputs", function.Inputs.Properties, function.Inputs.Required)
		p.properties("### Outputs", function.ReturnType.ObjectTypeSpec.Properties, nil)
	}
	p.section("##", "Provider configuration", spec.Provider.Description)
	p.properties("", spec.Provider.InputProperties, spec.Provider.RequiredInputs)

	p.section("##", "Types", "")
	for _, token := range sortedKeys(spec.Types) {
		t := spec.Types[token]
		p.section("###", typeName(token), t.Description)
		if len(t.Enum) > 0 {
			p.values(t.Enum)
		} else {
			p.properties("", t.Properties, t.Required)
		}
	}
	return blankLines.ReplaceAll(p.Bytes(), []byte("\n\n"))
}

func (p *page) linef(format string, args ...any) { p.WriteString(fmt.Sprintf(format, args...) + "\n") }

// section writes a heading, and a description whose own headings move one level down.
func (p *page) section(level, title, description string) {
	p.linef("\n%s %s\n", level, title)
	description = otherLanguage.ReplaceAllString(shortcode.ReplaceAllString(description, ""), "")
	inCode := false
	for line := range strings.Lines(description) {
		if strings.HasPrefix(line, "```") {
			inCode = !inCode
		}
		if !inCode && strings.HasPrefix(line, "#") {
			line = "#" + line
		}
		p.WriteString(line)
	}
	p.WriteString("\n")
}

func (p *page) properties(heading string, properties map[string]schema.PropertySpec, required []string) {
	p.linef("\n%s\n\n| Name | Type | Description |\n|---|---|---|", heading)
	for _, name := range sortedKeys(properties) {
		property := properties[name]
		kind, description := typeText(property.TypeSpec), cell(property.Description)
		if slices.Contains(required, name) {
			kind += ", required"
		}
		if property.Secret {
			kind += ", secret"
		}
		if property.Default != nil {
			description += fmt.Sprintf(" Default: `%v`.", property.Default)
		}
		p.linef("| `%s` | %s | %s |", name, kind, description)
	}
}

func (p *page) values(enum []schema.EnumValueSpec) {
	p.linef("\n| Value | Description |\n|---|---|")
	for _, value := range enum {
		p.linef("| `%v` | %s |", value.Value, cell(value.Description))
	}
}

func typeText(t schema.TypeSpec) string {
	switch {
	case t.Ref != "":
		return link(t.Ref)
	case t.Items != nil:
		return "list of " + typeText(*t.Items)
	case t.AdditionalProperties != nil:
		return "map of " + typeText(*t.AdditionalProperties)
	}
	return t.Type
}

// cell fits text into a table, where GitHub would also read $Latest ... $Default as a formula.
func cell(text string) string {
	spans := strings.Split(strings.Join(strings.Fields(text), " "), "`")
	for i := 0; i < len(spans); i += 2 {
		spans[i] = strings.NewReplacer("$", `\$`, "<", `\<`, "*", `\*`).Replace(spans[i])
	}
	return strings.ReplaceAll(strings.Join(spans, "`"), "|", `\|`)
}

func link(token string) string {
	return fmt.Sprintf("[%s](#%s)", typeName(token), strings.ToLower(typeName(token)))
}

func typeName(token string) string { return token[strings.LastIndex(token, ":")+1:] }

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }
