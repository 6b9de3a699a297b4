package cli

import (
	"sync/atomic"
	"time"

	"github.com/vbauerster/mpb/v8"
	"github.com/vbauerster/mpb/v8/decor"
)

// A progress is a bar on a terminal. Workers only add to its counters.
type progress struct {
	total, done atomic.Int64
	stop, gone  chan struct{}
}

// A run that is over sooner than this shows no bar.
const progressDelay = 500 * time.Millisecond

func (a *app) startProgress(verb string) *progress {
	p := &progress{stop: make(chan struct{}), gone: make(chan struct{})}
	go func() {
		defer close(p.gone)
		if !a.stderr.terminal || a.quiet {
			return
		}
		select {
		case <-p.stop:
		case <-time.After(progressDelay):
			p.show(a, verb)
		}
	}()
	return p
}

func (p *progress) show(a *app, verb string) {
	display := mpb.New(mpb.WithOutput(a.stderr.to), mpb.WithWidth(40))
	bar := display.AddBar(0,
		mpb.PrependDecorators(decor.Name(verb+" "), decor.Percentage(decor.WC{W: 4})),
		mpb.AppendDecorators(decor.Any(func(s decor.Statistics) string { return p.describe(s, time.Since(a.started)) })))
	// Log lines go above the bar, which would otherwise be drawn over them.
	screen := a.stderr.redirect(display)
	tick := time.NewTicker(100 * time.Millisecond)
	defer tick.Stop()
	for {
		bar.SetTotal(p.total.Load(), false)
		bar.SetCurrent(p.done.Load())
		select {
		case <-tick.C:
		case <-p.stop:
			a.stderr.redirect(screen)
			bar.Abort(true)
			display.Wait()
			return
		}
	}
}

func (*progress) describe(s decor.Statistics, spent time.Duration) string {
	text := size(s.Current) + " of " + size(s.Total)
	if s.Current > 0 && s.Current < s.Total {
		rate := float64(s.Current) / spent.Seconds()
		left := time.Duration(float64(s.Total-s.Current)/rate+1) * time.Second
		text += ", " + size(int64(rate)) + "/s, " + left.String() + " left"
	}
	return text
}

func (p *progress) add(bytes int64) { p.done.Add(bytes) }

// end takes the bar off the screen.
func (p *progress) end() {
	close(p.stop)
	<-p.gone
}
