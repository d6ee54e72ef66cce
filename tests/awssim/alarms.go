package awssim

import (
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/cloudwatch"
	"github.com/aws/aws-sdk-go-v2/service/cloudwatch/types"
)

func init() { handle((*region).describeAlarms) }

type alarm = types.MetricAlarm

// SetAlarm puts a CloudWatch metric alarm in the state ALARM or OK, creating it if need be.
func (s *Sim) SetAlarm(name string, firing bool) {
	defer s.enter()()
	r := s.home()
	state, reason := types.StateValueOk, "The metric is within its threshold."
	if firing {
		state, reason = types.StateValueAlarm, "Threshold Crossed: the metric is beyond its threshold."
	}
	if val(r.alarms.get(name)).StateValue == state {
		return
	}
	r.alarms.put(name, &alarm{
		AlarmName: &name, AlarmArn: new(r.arn("cloudwatch", "alarm:"+name)), StateValue: state, StateReason: &reason,
		StateUpdatedTimestamp: s.timestamp(), StateTransitionedTimestamp: s.timestamp(),
	})
	for g := range r.groups.all() {
		g.wake()
	}
}

func (r *region) describeAlarms(in *cloudwatch.DescribeAlarmsInput) (*cloudwatch.DescribeAlarmsOutput, error) {
	if in.ActionPrefix != nil || in.ChildrenOfAlarmName != nil || in.ParentsOfAlarmName != nil {
		return nil, notModelled("alarm actions and composite alarms")
	}
	if len(in.AlarmNames) > 100 {
		return nil, invalid("The value at 'alarmNames' must have at most 100 members")
	}
	alarms := where(r.alarms.pick(in.AlarmNames...), func(a *alarm) bool {
		return wanted(in.AlarmTypes, types.AlarmTypeMetricAlarm) && oneOf(in.StateValue, "", a.StateValue) &&
			strings.HasPrefix(*a.AlarmName, val(in.AlarmNamePrefix))
	})
	alarms, next, err := page(r, alarms, in.NextToken, in.MaxRecords, pageLimits{most: 100, usual: 50})
	return &cloudwatch.DescribeAlarmsOutput{MetricAlarms: each(alarms, val), NextToken: next}, err
}
