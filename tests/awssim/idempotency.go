package awssim

import (
	"reflect"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
)

// tokenUse is the first successful call that was made with a client token.
type tokenUse struct{ input, output any }

// runOnce runs the current call, unless its client token shows it to be a repeat.
func (r *region) runOnce(act action) (any, error) {
	input := r.caller.Input
	token := val(inputField[*string](input, "ClientToken"))
	if token == "" {
		return act.run(r, input)
	}
	limit := 128
	if r.caller.Action == "ec2:CreateVolume" {
		limit = 64
	}
	if len(token) > limit {
		return nil, refuse("InvalidParameterValue", "The client token is longer than %d characters", limit)
	}
	key := r.caller.Action + " " + token
	first, repeated := r.tokens[key]
	if !repeated {
		output, err := act.run(r, input)
		if err == nil {
			r.tokens[key] = tokenUse{input, output}
		}
		return output, err
	}
	if !reflect.DeepEqual(first.input, input) {
		return nil, refuse("IdempotentParameterMismatch", "The client token '%s' was already used with different parameters", token)
	}
	if created, ok := first.output.(*ec2.CreateVolumeOutput); ok && r.volumes.get(*created.VolumeId) == nil {
		return nil, refuse("IdempotentParameterMismatch", "The client token you have provided is associated with a resource that is already deleted. Please use a different client token.")
	}
	return first.output, nil
}
