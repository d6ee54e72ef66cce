package main

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/ec2ops/pulumi-ec2ops/tests/awssim"
)

func TestChartShowsADipShorterThanAColumn(t *testing.T) {
	at := time.UnixMilli
	history := []awssim.Sample{
		{At: at(0), Running: 2, Serving: 2, ServingByImage: map[string]int{"old": 2}},
		{At: at(3400), Running: 2, Serving: 1, ServingByImage: map[string]int{"old": 1}},
		{At: at(3401), Running: 2, Serving: 2, ServingByImage: map[string]int{"old": 1, "new": 1}},
		{At: at(6000)},
	}
	lines := strings.Split(chart(history, []time.Time{at(0), at(2000)}, at(columns*1000)), "\n")
	assert.Equal(t, []string{
		" 2 │▒▒▒·▒▒",
		" 1 │▒▒▒▒██",
		"   └1─2" + strings.Repeat("─", columns-3) + " 72s",
	}, lines[:3])
}
