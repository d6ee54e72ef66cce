package sandbox

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ec2ops/pulumi-ec2ops/tests/awssim"
)

// Setenv changes a variable for the commands and projects made from now on. An empty value removes it.
func (s *Sandbox) Setenv(name, value string) { s.variables[name] = value }

// Environ is the whole environment of a program in the sandbox, in the form of os.Environ.
func (s *Sandbox) Environ() []string {
	variables := inherited()
	maps.Copy(variables, s.variables)
	var environ []string
	for _, name := range slices.Sorted(maps.Keys(variables)) {
		if value := variables[name]; value != "" {
			environ = append(environ, name+"="+value)
		}
	}
	return environ
}

// isolation returns what to change in the inherited environment so that nobody's account or
// Pulumi login can be reached by accident. An empty value stands for a removal.
func (s *Sandbox) isolation() map[string]string {
	variables := map[string]string{}
	for name := range inherited() {
		if strings.HasPrefix(name, "AWS_") || strings.HasPrefix(name, "PULUMI_") {
			variables[name] = ""
		}
	}
	maps.Copy(variables, map[string]string{
		"PATH": filepath.Join(s.Checkout, "bin") + string(os.PathListSeparator) + os.Getenv("PATH"),

		"AWS_ENDPOINT_URL":            s.Endpoint,
		"AWS_REGION":                  awssim.Region,
		"AWS_ACCESS_KEY_ID":           "AKIASANDBOX",
		"AWS_SECRET_ACCESS_KEY":       "not-a-secret",
		"AWS_EC2_METADATA_DISABLED":   "true",
		"AWS_CONFIG_FILE":             os.DevNull,
		"AWS_SHARED_CREDENTIALS_FILE": os.DevNull,

		"PULUMI_HOME":                                 s.Home,
		"PULUMI_BACKEND_URL":                          "file://" + filepath.ToSlash(s.backend()),
		"PULUMI_CONFIG_PASSPHRASE":                    "sandbox",
		"PULUMI_SKIP_UPDATE_CHECK":                    "true",
		"PULUMI_IGNORE_AMBIENT_PLUGINS":               "true",
		"PULUMI_DISABLE_AUTOMATIC_PLUGIN_ACQUISITION": "true",
		"PULUMI_PLUGIN_DOWNLOAD_URL_OVERRIDES":        ".*=" + s.fence.URL,

		"CHECKPOINT_DISABLE": "1", // Terraform, in the benchmarks
	})
	proxies := map[string]string{
		"HTTP_PROXY": s.fence.URL, "HTTPS_PROXY": s.fence.URL, "ALL_PROXY": s.fence.URL, "NO_PROXY": "127.0.0.1,localhost,::1",
	}
	for name, value := range proxies {
		variables[name], variables[strings.ToLower(name)] = value, value
	}
	return variables
}

func inherited() map[string]string {
	variables := map[string]string{}
	for _, variable := range os.Environ() {
		name, value, _ := strings.Cut(variable, "=")
		variables[name] = value
	}
	return variables
}
