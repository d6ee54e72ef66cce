package tags

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"strings"

	"github.com/ec2ops/pulumi-ec2ops/provider/internal/op"
)

// The tags that every created resource carries. They are stored data: see docs/stored-data.md.
const (
	// OwnerKey holds a digest of the URN.
	OwnerKey = Prefix + "owner"
	// ClaimKey holds a value that is new with each Create.
	ClaimKey = Prefix + "claim"
	// CreatingKey holds a digest of what is being made. Removing it is Create's last write.
	CreatingKey = Prefix + "creating"
)

// Format starts the value of a bookkeeping tag, so that a later release can tell what it reads.
const Format = "v1:"

// Claim is one Create's hold on the resource that it makes or adopts.
type Claim struct {
	Owner, ID, Creating string
}

// NewClaim starts a Create. The identity is the inputs that cannot be changed afterwards:
// a half-made resource is adopted only if they are the same. It must hold no secret that
// could be guessed from its digest.
func NewClaim(ctx context.Context, identity ...any) Claim {
	return Claim{
		Owner:    Owner(ctx),
		ID:       Format + strings.ToLower(rand.Text()),
		Creating: Format + Digest(identity...),
	}
}

// Owner is the value of OwnerKey for the resource that is being operated on.
func Owner(ctx context.Context) string { return Format + Digest(op.URN(ctx)) }

// Tags go into the call that creates the resource, or onto one that is adopted.
func (c Claim) Tags() map[string]string {
	return map[string]string{OwnerKey: c.Owner, ClaimKey: c.ID, CreatingKey: c.Creating}
}

// Adopts reports whether live are the tags of an earlier, unfinished try at the same Create.
func (c Claim) Adopts(live map[string]string) bool {
	return live[OwnerKey] == c.Owner && live[CreatingKey] == c.Creating
}

// Name makes a physical name of at most limit bytes from a stem and a suffix that follows from the seed.
//
// With a claim's ID as the seed, each Create gets a name of its own. With the owner and the
// resource's predecessors, each try at the same Create gets the same one, so that AWS refuses a
// duplicate even while the first is too new to be found by its tags.
func Name(stem string, limit int, seed ...string) string {
	suffix := "-" + Digest(strings.Join(seed, ""))[:7]
	return strings.ToValidUTF8(stem[:min(len(stem), limit-len(suffix))], "") + suffix
}

// Superseded reports whether a newer Create has claimed the resource that record describes.
func Superseded(live map[string]string, record op.Record) bool {
	claim := live[ClaimKey]
	return claim != "" && (record.Claim == nil || *record.Claim != claim)
}

// Digest condenses values into 24 hexadecimal digits.
func Digest(values ...any) string {
	text, err := json.Marshal(values)
	if err != nil {
		panic("tags.Digest: " + err.Error())
	}
	sum := sha256.Sum256(text)
	return hex.EncodeToString(sum[:12])
}
