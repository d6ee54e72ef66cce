package main

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/ec2ops/pulumi-ec2ops/tests/awssim"
)

const (
	columns    = 72
	notServing = '·'
	legend     = "▒ serving the old image   █ serving the new   · running, not serving"
)

// chart draws a group's instances from the start of the first step until end, with the steps numbered below.
func chart(history []awssim.Sample, starts []time.Time, end time.Time) string {
	start := starts[0]
	span := end.Sub(start) / columns
	var images []string // in the order in which they first served
	height := 0
	for _, sample := range history {
		for _, image := range slices.Sorted(maps.Keys(sample.ServingByImage)) {
			if !slices.Contains(images, image) {
				images = append(images, image)
			}
		}
		height = max(height, sample.Running)
	}

	rows := make([][]rune, height)
	for row := range rows {
		rows[row] = []rune(strings.Repeat(" ", columns))
	}
	for column := range columns {
		from := start.Add(span * time.Duration(column))
		for row, mark := range bar(worst(history, from, from.Add(span)), images) {
			rows[row][column] = mark
		}
	}
	axis := []rune(strings.Repeat("─", columns))
	for i, at := range starts {
		axis[min(int(at.Sub(start)/span), columns-1)] = '1' + rune(i)
	}

	var text strings.Builder
	for row, marks := range slices.Backward(rows) {
		fmt.Fprintf(&text, "%2d │%s\n", row+1, strings.TrimRight(string(marks), " "))
	}
	fmt.Fprintf(&text, "   └%s %.0fs\n    %s\n", string(axis), end.Sub(start).Seconds(), legend)
	return text.String()
}

// worst returns the state in which the fewest served, so that no dip can hide inside a column.
func worst(history []awssim.Sample, from, to time.Time) (least awssim.Sample) {
	for _, sample := range history {
		if !sample.At.After(from) || sample.At.Before(to) && sample.Serving < least.Serving {
			least = sample
		}
	}
	return least
}

// bar has a mark for each instance, from the bottom up.
func bar(sample awssim.Sample, images []string) (marks []rune) {
	for i, image := range slices.Backward(images) {
		mark := '█'
		if i == 0 {
			mark = '▒'
		}
		marks = append(marks, slices.Repeat([]rune{mark}, sample.ServingByImage[image])...)
	}
	return append(marks, slices.Repeat([]rune{notServing}, sample.Running-sample.Serving)...)
}
