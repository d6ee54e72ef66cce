package cloud

import "sync"

// Planned is the set of launch templates to which the preview in hand would add a version.
// A group that follows an alias could not otherwise know.
type Planned struct{ ids sync.Map }

// Add notes that the template would get a new version.
func (p *Planned) Add(templateID string) { p.ids.Store(templateID, true) }

// Has reports whether the template would get a new version.
func (p *Planned) Has(templateID string) bool {
	_, ok := p.ids.Load(templateID)
	return ok
}
