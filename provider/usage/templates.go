package usage

import (
	"context"
	"fmt"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/ec2ops/pulumi-ec2ops/provider/internal/cloud"
)

// TemplateUsers maps each version number of the template that some group launches from, runs or
// would roll back to, to the names of those groups. An error means that anything may be in use.
func TemplateUsers(ctx context.Context, session *cloud.Session, template types.LaunchTemplate) (map[int64][]string, error) {
	id, name := aws.ToString(template.LaunchTemplateId), aws.ToString(template.LaunchTemplateName)
	groups, err := readGroups(ctx, session)
	if err != nil {
		return nil, err
	}
	users := map[int64][]string{}
	for _, g := range groups {
		if err := g.readWarmPool(ctx, session); err != nil {
			return nil, err
		}
		if !g.uses(id, name) {
			continue
		}
		if err := g.readRefresh(ctx, session); err != nil {
			return nil, err
		}
		for _, ref := range g.versions {
			if !ref.names(id, name) {
				continue
			}
			number, err := ref.number(aws.ToInt64(template.DefaultVersionNumber), aws.ToInt64(template.LatestVersionNumber))
			if err != nil {
				return nil, fmt.Errorf("reading group %s: %w", g.name, err)
			}
			users[number] = include(users[number], g.name)
		}
	}
	return users, nil
}
