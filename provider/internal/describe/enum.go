package describe

import (
	"fmt"
	"strings"

	"github.com/pulumi/pulumi-go-provider/infer"
)

// Enum gives the enum T the values of one of the SDK's, so that a newer SDK brings its new
// values along. Each is described by format, with the value in place of its %s.
func Enum[T, SDK ~string](values []SDK, format string) []infer.EnumValue[T] {
	described := make([]infer.EnumValue[T], len(values))
	for i, value := range values {
		var name strings.Builder
		for word := range strings.SplitSeq(string(value), "-") {
			name.WriteString(strings.ToUpper(word[:1]) + word[1:])
		}
		described[i] = infer.EnumValue[T]{Name: name.String(), Value: T(value), Description: fmt.Sprintf(format, value)}
	}
	return described
}
