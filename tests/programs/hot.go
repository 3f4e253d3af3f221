// hot SECONDS: spends its time in crunch, under serve.
package main

import (
	"os"
	"strconv"
	"time"
)

//go:noinline
func crunch(state uint64) uint64 {
	for i := 0; i < 1000000; i++ {
		state = state*6364136223846793005 + 1442695040888963407
	}
	return state
}

//go:noinline
func serve(end time.Time) (state uint64) {
	for time.Now().Before(end) {
		state = crunch(state)
	}
	return state
}

func main() {
	seconds, _ := strconv.ParseFloat(os.Args[1], 64)
	if serve(time.Now().Add(time.Duration(seconds*float64(time.Second)))) == 1 {
		os.Exit(1)
	}
}
