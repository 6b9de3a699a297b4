package load

import (
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"
)

// A metric is how one is named and read. Those whose names end in _total are counters.
type metric[T any] struct {
	name, help string
	of         func(*T) float64
}

func oneIf(is bool) float64 {
	if is {
		return 1
	}
	return 0
}

var queueMetrics = []metric[QueueStats]{
	{"active", "1 while the queue runs.", func(s *QueueStats) float64 { return oneIf(s.Active) }},
	{"stalled", "1 if there is a backlog that has made no progress for 10 seconds.", func(s *QueueStats) float64 { return oneIf(s.Stalled) }},
	{"cursor", "The next journal entry to prefetch.", func(s *QueueStats) float64 { return float64(s.Cursor) }},
	{"lag_entries", "Files, and entries of a running server's log, that are neither delivered nor failed.", func(s *QueueStats) float64 { return float64(s.LagEntries) }},
	{"lag_bytes", "The size of those.", func(s *QueueStats) float64 { return float64(s.LagBytes) }},
	{"log_lag_entries", "The log's part of lag_entries.", func(s *QueueStats) float64 { return float64(s.LogLagEntries) }},
	{"log_lag_bytes", "The log's part of lag_bytes.", func(s *QueueStats) float64 { return float64(s.LogLagBytes) }},
	{"since_delivery_seconds", "Time since the server last took data, or since the start.", func(s *QueueStats) float64 { return s.SinceDelivery }},
	{"last_gap_seconds", "Time between the last two deliveries.", func(s *QueueStats) float64 { return s.LastGap }},
	{"longest_gap_seconds", "The longest time between two deliveries.", func(s *QueueStats) float64 { return s.LongestGap }},
	{"round_seconds", "How long the current prefetch round has run, or 0.", func(s *QueueStats) float64 { return s.Round }},
	{"longest_round_seconds", "The longest prefetch round that has ended.", func(s *QueueStats) float64 { return s.LongestRound }},
	{"since_round_seconds", "Time since the last prefetch round ended.", func(s *QueueStats) float64 { return s.SinceRound }},
	{"next_buffered", "1 if the next entry has already been read from the journal.", func(s *QueueStats) float64 { return oneIf(s.NextBuffered) }},
	{"memory_refused", "1 if prefetching waits for memory.", func(s *QueueStats) float64 { return oneIf(s.MemoryRefused) }},
	{"memory_bytes", "Prefetched data that is not yet acknowledged.", func(s *QueueStats) float64 { return float64(s.MemoryBytes) }},
	{"parcels", "Uploads that are waiting or under way.", func(s *QueueStats) float64 { return float64(s.UploadsQueued) }},
	{"rounds_total", "Prefetch rounds.", func(s *QueueStats) float64 { return float64(s.Rounds) }},
	{"entries_from_memory_total", "Entries that reached the queue as they were offered.", func(s *QueueStats) float64 { return float64(s.EntriesFromMemory) }},
	{"entries_from_journal_total", "Entries of an earlier process that were replayed from the journal.", func(s *QueueStats) float64 { return float64(s.EntriesFromJournal) }},
	{"parcels_sent_total", "Uploads that the server took.", func(s *QueueStats) float64 { return float64(s.UploadsSent) }},
	{"sent_bytes_total", "The size of those uploads.", func(s *QueueStats) float64 { return float64(s.BytesSent) }},
	{"files_delivered_total", "Files that were delivered whole.", func(s *QueueStats) float64 { return float64(s.FilesDelivered) }},
	{"files_failed_total", "Files that were refused or did not arrive.", func(s *QueueStats) float64 { return float64(s.FilesFailed) }},
	{"retries_total", "Calls that were tried again.", func(s *QueueStats) float64 { return float64(s.Retries) }},
}

var memoryMetrics = []metric[MemoryStats]{
	{"memory_used_bytes", "Prefetched data of all queues.", func(m *MemoryStats) float64 { return float64(m.UsedBytes) }},
	{"memory_limit_bytes", "The part of --memory that is for prefetched data.", func(m *MemoryStats) float64 { return float64(m.LimitBytes) }},
	{"memory_over_limit_bytes", "How far an oversized upload now exceeds the limit.", func(m *MemoryStats) float64 { return float64(m.OverLimitBytes) }},
	{"oversized_admissions_total", "Uploads above a queue's maximum that could not be made smaller.", func(m *MemoryStats) float64 { return float64(m.OversizedAdmissions) }},
	{"oversized_bytes_total", "The bytes by which those exceeded the limit.", func(m *MemoryStats) float64 { return float64(m.OversizedBytes) }},
}

func (f *metric[T]) sample(prefix string, stats *T, labels prometheus.Labels) prometheus.Metric {
	kind := prometheus.GaugeValue
	if strings.HasSuffix(f.name, "_total") {
		kind = prometheus.CounterValue
	}
	return prometheus.MustNewConstMetric(prometheus.NewDesc(prefix+f.name, f.help, nil, labels), kind, f.of(stats))
}

// A collector makes metrics afresh at each scrape, so those of a queue exist only while it runs.
type collector struct{ live func() Live }

func (collector) Describe(chan<- *prometheus.Desc) {}

func (c collector) Collect(out chan<- prometheus.Metric) {
	l := c.live()
	for _, f := range memoryMetrics {
		out <- f.sample("tsload_", &l.Memory, nil)
	}
	for _, s := range l.Queues {
		if !s.Active {
			continue
		}
		destination := strings.ToValidUTF8(s.Destination, "_")
		for _, f := range queueMetrics {
			out <- f.sample("tsload_queue_", &s, prometheus.Labels{"destination": destination})
		}
		for _, wait := range []Wait{ForSource, ForMemory, ForServer, ForBackOff} {
			f := metric[QueueStats]{"waiting", "1 for what the queue is waiting for.", func(s *QueueStats) float64 { return oneIf(s.WaitingFor == wait) }}
			out <- f.sample("tsload_queue_", &s, prometheus.Labels{"destination": destination, "for": string(wait)})
		}
	}
}

// ListenForMetrics listens on a port, or on host:port. With no host it is the loopback address.
func ListenForMetrics(address string) (net.Listener, error) {
	if !strings.Contains(address, ":") {
		address = ":" + address
	}
	if strings.HasPrefix(address, ":") {
		address = "127.0.0.1" + address
	}
	return net.Listen("tcp", address)
}

func serveMetrics(listener net.Listener, live func() Live) (stop func()) {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collector{live}, collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(registry, promhttp.HandlerOpts{}))
	server := &http.Server{Handler: mux, ReadHeaderTimeout: 10 * time.Second, WriteTimeout: 30 * time.Second}
	go func() { _ = server.Serve(listener) }()
	return func() { _ = server.Close() }
}
