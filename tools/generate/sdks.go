package main

import (
	"fmt"
	"path"

	golang "github.com/pulumi/pulumi/pkg/v3/codegen/go"
	"github.com/pulumi/pulumi/pkg/v3/codegen/nodejs"
	"github.com/pulumi/pulumi/pkg/v3/codegen/python"
	"github.com/pulumi/pulumi/pkg/v3/codegen/schema"
)

// tool is named at the top of each generated file.
const tool = "tools/generate"

// sdks calls Pulumi's generators directly: `pulumi package gen-sdk` would need each language's host.
func sdks(spec schema.PackageSpec) (files, error) {
	loader := schema.NewNullLoader()
	readme := fmt.Appendf(nil, "# %s\n\n%s\n\nThis is the SDK of the Pulumi provider at <%s>.\n",
		spec.DisplayName, spec.Description, spec.Repository)
	generators := map[string]func(*schema.Package) (files, error){
		"go": func(pkg *schema.Package) (files, error) { return golang.GeneratePackage(tool, pkg, nil) },
		"nodejs": func(pkg *schema.Package) (files, error) {
			return nodejs.GeneratePackage(tool, pkg, nil, nil, false, nil)
		},
		"python": func(pkg *schema.Package) (files, error) { return python.GeneratePackage(tool, pkg, nil, nil) },
	}

	all := files{}
	for language, generator := range generators {
		// A generator changes the package that it is given, so each gets its own.
		pkg, diagnostics, err := schema.BindSpec(spec, loader, schema.ValidationOptions{})
		if err != nil {
			return nil, fmt.Errorf("binding the schema: %w", err)
		}
		if len(diagnostics) > 0 {
			return nil, fmt.Errorf("the schema is not valid: %w", diagnostics)
		}
		generated, err := generator(pkg)
		if err != nil {
			return nil, fmt.Errorf("generating the %s SDK: %w", language, err)
		}
		generated["README.md"] = readme
		for name, content := range generated {
			all[path.Join("sdk", language, name)] = content
		}
	}
	return all, nil
}
