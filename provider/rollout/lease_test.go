package rollout_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/ec2ops/pulumi-ec2ops/provider/rollout"
)

// withLateReads runs a rollout's test once for each of many choices of the reads that are late.
func withLateReads(sizes rollout.Sizes, test func(d *deployer, p program, seed uint64)) {
	for seed := range uint64(40) {
		d, p := newDeployer(newWorld(seed, sizes, 1, []int{1})), newProgram()
		d.lag, d.qualities[2], p.version = 20*time.Second, good, 2
		test(d, p, seed)
	}
}

func TestALostReplyAndLateReadsLeaveTheSizesAsTheyWere(t *testing.T) {
	for _, sizes := range []rollout.Sizes{{Min: 0, Max: 1, Desired: 1}, {Min: 2, Max: 2, Desired: 2}, {Min: 1, Max: 10, Desired: 3}} {
		for _, terminateFirst := range []bool{false, true} {
			for lost := 1; lost <= 20; lost++ {
				withLateReads(sizes, func(d *deployer, p program, seed uint64) {
					p.TerminateFirst, p.BatchSize = terminateFirst, 2
					outcome := d.up(p, faults{loseReplyAt: lost})
					require.Equal(t, []any{rollout.Succeeded, sizes}, []any{outcome.Status, d.sizes},
						"terminateFirst %t, reply %d lost, seed %d", terminateFirst, lost, seed)
				})
			}
		}
	}
}

// AWS has no compare-and-swap, so the outsider's value may be lost. The surge must not take its place.
func TestAWriteJustBeforeTheSurgeNeverMakesTheSurgeTheBase(t *testing.T) {
	const outsiders = 2
	for _, sizes := range []rollout.Sizes{{Min: 1, Max: 10, Desired: 4}, {Min: 1, Max: 5, Desired: 4}} {
		withLateReads(sizes, func(d *deployer, p program, seed uint64) {
			p.BatchSize = 2
			d.watch = func(_ rollout.Phase, step rollout.Step, _ program) {
				if _, resizes := step.Action.(rollout.Resize); resizes && d.sizes == sizes && d.serial == sizes.Desired {
					d.sizes.Desired = outsiders
				}
			}
			require.Equal(t, rollout.Succeeded, d.up(p, faults{}).Status, "seed %d", seed)
			require.Equal(t, sizes.Max, d.sizes.Max, "seed %d", seed)
			require.Contains(t, []int{outsiders, sizes.Desired}, d.sizes.Desired, "seed %d", seed)
		})
	}
}

func TestAnUpdateThatLostTheRaceForTheLeaseDoesNotTakeItBack(t *testing.T) {
	d, p := newDeployer(newWorld(1, rollout.Sizes{Min: 1, Max: 10, Desired: 2}, 1, []int{1})), newProgram()
	d.qualities[2], p.version = good, 2
	d.after(time.Millisecond, func() { d.happen([]string{"rival"}) })

	outcome := d.up(p, faults{})

	require.NotNil(t, outcome.Failure)
	require.Equal(t, rollout.ConcurrentUpdate, outcome.Failure.Reason)
	require.Equal(t, "rival", d.journal.Lease.Run)
	require.Equal(t, 2, d.serial, "nothing was launched")
}
