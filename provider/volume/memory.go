package volume

import (
	"sync"

	"github.com/pulumi/pulumi/sdk/v3/go/common/resource"

	"github.com/ec2ops/pulumi-ec2ops/provider/internal/ptr"
)

// memory is what the operations of one run tell each other. The engine gives a Delete nothing
// but the old state, and a Create none of it.
type memory struct {
	mutex        sync.Mutex
	inputs       map[resource.URN]Args
	predecessors map[resource.URN]string
	claims       map[attachmentClaim]bool
}

// attachmentClaim stands in for the claim tag, which a borrowed volume cannot carry.
type attachmentClaim struct {
	urn                     resource.URN
	volume, instance, claim string
}

func claimOf(urn resource.URN, state State) attachmentClaim {
	return attachmentClaim{urn, state.id(), ptr.Value(state.InstanceID), ptr.Value(state.Claim)}
}

func put[K comparable, V any](m *memory, table *map[K]V, key K, entry V) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	if *table == nil {
		*table = map[K]V{}
	}
	(*table)[key] = entry
}

func (m *memory) noteInputs(urn resource.URN, inputs Args) { put(m, &m.inputs, urn, inputs) }

// successor returns the inputs of the resource that replaces the one being deleted.
func (m *memory) successor(urn resource.URN) (Args, bool) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	inputs, ok := m.inputs[urn]
	return inputs, ok
}

func (m *memory) notePredecessor(urn resource.URN, id string) { put(m, &m.predecessors, urn, id) }

// predecessor returns the volume that Diff chose to replace. An imported one has no owner tag.
func (m *memory) predecessor(urn resource.URN) string {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	return m.predecessors[urn]
}

// claim notes that a resource stands for the attachment. Diff calls it too, so that a delete
// left pending by an earlier run does not detach the volume from under its successor.
func (m *memory) claim(urn resource.URN, state State) { put(m, &m.claims, claimOf(urn, state), true) }

// surrender withdraws the claim, and reports whether another resource stands for the same attachment.
func (m *memory) surrender(urn resource.URN, state State) (claimed bool) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	own := claimOf(urn, state)
	delete(m.claims, own)
	for other := range m.claims {
		if other.volume == own.volume && other.instance == own.instance {
			return true
		}
	}
	return false
}
