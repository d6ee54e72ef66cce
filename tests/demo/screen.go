package main

import (
	"fmt"
	"os"
	"strings"

	"golang.org/x/term"
)

const (
	boldCyan = "\x1b[1;36m"
	green    = "\x1b[32m"
	bold     = "\x1b[1m"
	reset    = "\x1b[0m"

	longestLine = 120
)

// screen sets the narration apart from Pulumi's output.
type screen struct {
	width  int
	styled bool
}

func newScreen() screen {
	width, _, err := term.GetSize(int(os.Stdout.Fd()))
	if err != nil || width == 0 {
		return screen{width: longestLine}
	}
	return screen{width: min(width, longestLine), styled: os.Getenv("NO_COLOR") == ""}
}

func (s screen) heading(text string) { fmt.Printf("\n%s\n", s.style(boldCyan, text)) }
func (s screen) command(text string) { fmt.Printf("\n%s\n", s.style(bold, "$ "+text)) }
func (s screen) finding(text string) { fmt.Println(s.style(green, "✓ "+text)) }

// style colours the text, and breaks it between words.
func (s screen) style(code, text string) string {
	var lines []string
	for len(text) > s.width {
		cut := strings.LastIndexByte(text[:s.width], ' ')
		if cut <= 0 {
			break
		}
		lines, text = append(lines, text[:cut]), text[cut+1:]
	}
	text = strings.Join(append(lines, text), "\n")
	if !s.styled {
		return text
	}
	return code + text + reset
}
