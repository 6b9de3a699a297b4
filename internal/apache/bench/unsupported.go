//go:build !unix

package main

import "log"

func main() {
	log.Fatal("the benchmark needs dd, ulimit and getrusage, which this system lacks")
}
