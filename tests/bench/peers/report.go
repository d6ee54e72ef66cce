package main

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"
)

// row is a line of the report. A tool that does not take part has an empty cell.
type row struct {
	work                       string
	ec2ops, terraform, ansible string
	// ratio is the peer's figure over that of ec2ops, if they are amounts.
	ratio float64
}

// versus compares an amount with one peer's.
func versus(work, format string, ours float64, peer tool, theirs float64) row {
	r := row{work: work, ec2ops: fmt.Sprintf(format, ours), ratio: theirs / ours}
	if _, isTerraform := peer.(terraform); isTerraform {
		r.terraform = fmt.Sprintf(format, theirs)
	} else {
		r.ansible = fmt.Sprintf(format, theirs)
	}
	return r
}

func timeVersus(work string, ours time.Duration, peer tool, theirs time.Duration) row {
	return versus(work, "%.2f s", ours.Seconds(), peer, theirs.Seconds())
}

func markdown(rows []row) string {
	var table strings.Builder
	table.WriteString("| Work | ec2ops | Terraform | Ansible | Peer / ec2ops |\n|---|---|---|---|---|\n")
	for _, r := range rows {
		ratio := ""
		if r.ratio > 0 {
			ratio = fmt.Sprintf("%.1f", r.ratio)
		}
		fmt.Fprintf(&table, "| %s | %s | %s | %s | %s |\n", r.work, r.ec2ops, r.terraform, r.ansible, ratio)
	}
	return table.String()
}

// median returns the middle value, or the higher of the two in the middle.
func median[T cmp.Ordered](values []T) T {
	return slices.Sorted(slices.Values(values))[len(values)/2]
}
