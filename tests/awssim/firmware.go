package awssim

import "github.com/aws/aws-sdk-go-v2/service/ec2"

func init() { handle((*region).getInstanceUefiData) }

// getInstanceUefiData models only the refusal of an unknown id. Terraform asks it about each image
// that it reads, and ignores the error.
func (r *region) getInstanceUefiData(in *ec2.GetInstanceUefiDataInput) (*ec2.GetInstanceUefiDataOutput, error) {
	if _, err := r.findInstance(val(in.InstanceId)); err != nil {
		return nil, err
	}
	return nil, notModelled("an instance's UEFI data")
}
