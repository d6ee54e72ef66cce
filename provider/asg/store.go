package asg

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/ec2ops/pulumi-ec2ops/provider/internal/model"
	"github.com/ec2ops/pulumi-ec2ops/provider/internal/stored"
	"github.com/ec2ops/pulumi-ec2ops/provider/internal/tags"
	"github.com/ec2ops/pulumi-ec2ops/provider/rollout"
)

// The tags in which a group stores data: see docs/stored-data.md.
const (
	journalKey = tags.Prefix + "rollout"
	cutoffKey  = tags.Prefix + "replace"
	refreshKey = tags.Prefix + "refresh"
	pendingKey = tags.Prefix + "pending"
)

// formatVersions has the version of each of those tags.
var formatVersions = map[string]int{journalKey: 1, cutoffKey: 1, refreshKey: 1, pendingKey: 1, model.LastGoodKey: model.LastGoodVersion}

// mostTags is AWS's limit for a group.
const mostTags = 50

// readStoredData fails for a tag that it cannot read: acting without it could lose the group's sizes.
func (g *group) readStoredData() (err error) {
	g.stored = map[string]stored.Fields{}
	for _, key := range slices.Sorted(maps.Keys(formatVersions)) {
		value, present := g.tags[key]
		if !present {
			continue
		}
		g.stored[key], err = stored.Parse(value, formatVersions[key])
		switch {
		case err == nil && key == journalKey:
			g.journal, err = decodeJournal(g.stored[key])
		case err == nil && key == cutoffKey:
			g.cutoff, err = decodeCutoff(g.stored[key])
		}
		if err != nil {
			return fmt.Errorf("group %s has the tag %s=%q, which this release cannot read; nothing was changed. "+
				"Upgrade the provider, or check the group's sizes and delete the tag", g.name, key, value)
		}
	}
	return nil
}

// tagStore writes the stored data of one update. It goes by what it has written, since reads may lag.
type tagStore struct {
	client client
	fields map[string]stored.Fields
	// inDoubt are the keys whose last write may or may not have happened.
	inDoubt map[string]bool
}

func newTagStore(c client, g *group) *tagStore {
	return &tagStore{client: c, fields: maps.Clone(g.stored), inDoubt: map[string]bool{}}
}

// write skips the tags that are already so. No fields remove the tag.
func (s *tagStore) write(ctx context.Context, changes map[string]stored.Fields, alsoRemove ...string) error {
	set, remove := map[string]tag{}, alsoRemove
	for key, fields := range changes {
		switch {
		case slices.Equal(s.fields[key], fields) && !s.inDoubt[key]:
			continue
		case len(fields) == 0:
			remove = append(remove, key)
		default:
			set[key] = tag{value: fields.Format(formatVersions[key])}
		}
		s.fields[key], s.inDoubt[key] = fields, true
	}
	if err := s.client.writeTags(ctx, set, remove); err != nil {
		return err
	}
	for key := range changes {
		delete(s.inDoubt, key)
	}
	return nil
}

// again returns the changes that put the tags back, for when somebody has deleted them.
func (s *tagStore) again() map[string]stored.Fields {
	changes := map[string]stored.Fields{}
	for key, fields := range s.fields {
		if len(fields) > 0 {
			changes[key], s.inDoubt[key] = fields, true
		}
	}
	return changes
}

const sizesFormat, leaseFormat = "%d/%d/%d", "%s %d %d"

// encodeJournal keeps the fields that it does not know.
func encodeJournal(j *rollout.Journal, fields stored.Fields) stored.Fields {
	if j == nil {
		return nil
	}
	sizes := func(s rollout.Sizes) string { return fmt.Sprintf(sizesFormat, s.Min, s.Max, s.Desired) }
	lease := ""
	if j.Lease.Run != "" {
		lease = strings.ReplaceAll(fmt.Sprintf(leaseFormat, j.Lease.Run, j.Lease.Serial, j.Lease.Until.Unix()), " ", "/")
	}
	return fields.With("own", sizes(j.Own)).With("seen", sizes(j.Seen)).With("next", sizes(j.Next)).
		With("suspended", strconv.FormatBool(j.Overrides.Has(rollout.SuspendRebalance))).
		With("target", j.Target).With("started", strconv.FormatInt(j.Started.UnixMilli(), 10)).
		With("total", strconv.Itoa(j.Total)).With("checkpoint", strconv.Itoa(j.Checkpoint)).
		With("overrides", (j.Overrides&^rollout.SuspendRebalance).String()).With("lease", lease)
}

func decodeJournal(fields stored.Fields) (*rollout.Journal, error) {
	j := &rollout.Journal{Target: fields.Get("target")}
	var started, until int64
	var suspended bool
	var failure error
	scan := func(text, format string, into ...any) {
		if _, err := fmt.Sscanf(text, format, into...); err != nil {
			failure = err
		}
	}
	for name, sizes := range map[string]*rollout.Sizes{"own": &j.Own, "seen": &j.Seen, "next": &j.Next} {
		scan(fields.Get(name), sizesFormat, &sizes.Min, &sizes.Max, &sizes.Desired)
	}
	scan(fields.Get("suspended"), "%t", &suspended)
	scan(fields.Get("started"), "%d", &started)
	scan(fields.Get("total"), "%d", &j.Total)
	scan(fields.Get("checkpoint"), "%d", &j.Checkpoint)
	j.Started = time.UnixMilli(started).UTC()
	if lease := fields.Get("lease"); lease != "" {
		scan(strings.ReplaceAll(lease, "/", " "), leaseFormat, &j.Lease.Run, &j.Lease.Serial, &until)
		j.Lease.Until = time.Unix(until, 0).UTC()
	}
	if suspended {
		j.Overrides = rollout.SuspendRebalance
	}
	for name := range strings.FieldsFuncSeq(fields.Get("overrides"), func(r rune) bool { return r == ',' }) {
		bit := slices.Index(rollout.OverrideNames, name)
		if bit < 0 {
			// This release could not give it back.
			return nil, stored.ErrFormat
		}
		j.Overrides |= 1 << bit
	}
	return j, failure
}
