package rollout

// member is an instance with all that is known of it.
type member struct {
	*Instance
	*history
	role role
	// failure is the first gate that it fails, of those that apply to its role.
	failure *GateFailure
	// suspect says that it fails, but not yet for long enough to be written off.
	suspect bool
	// counts says that its weight is in the pool.
	counts bool
}

func (m *member) draining() bool { return !m.drainingSince.IsZero() }

// standing reports that it serves, or may only be in a blip.
func (m *member) standing() bool {
	return !m.draining() && (m.failure == nil || m.suspect && m.everServed)
}

func idsOf(members []*member) []string {
	ids := make([]string, len(members))
	for i, m := range members {
		ids[i] = m.ID
	}
	return ids
}

func totalWeight(members []*member) (weight int) {
	for _, m := range members {
		weight += m.Weight
	}
	return weight
}

func where(members []*member, holds func(*member) bool) (found []*member) {
	for _, m := range members {
		if holds(m) {
			found = append(found, m)
		}
	}
	return found
}

func without(members, others []*member) []*member {
	excluded := make(map[*member]bool, len(others))
	for _, m := range others {
		excluded[m] = true
	}
	return where(members, func(m *member) bool { return !excluded[m] })
}

// upToWeight returns the longest prefix that weighs no more than the limit.
func upToWeight(members []*member, limit int) []*member {
	for i, m := range members {
		if limit -= m.Weight; limit < 0 {
			return members[:i]
		}
	}
	return members
}
