//go:build unix

package main

import (
	"fmt"
	"math"
	"math/rand/v2"

	"tsload/internal/apache/history"
	"tsload/internal/tsfile"
)

// plantTypes are those of each device's columns.
var plantTypes = []tsfile.DataType{
	tsfile.Double, tsfile.Double, tsfile.Double, tsfile.Double, tsfile.Float, tsfile.Float,
	tsfile.Int64, tsfile.Int32, tsfile.Boolean, tsfile.Text,
}

var machineStates = []string{"running", "idle", "warming up", "fault"}

const (
	// rowInterval is the milliseconds between a device's rows.
	rowInterval = 1000
	// correctionRows is how many rows one correction writes again.
	correctionRows = 20
)

// A plant writes readings like sensors' to a real server. Half of its devices are aligned.
type plant struct {
	session *history.Session
	random  *rand.Rand
	devices int
	// rows is how many each device has so far.
	rows int
}

func newPlant(host string, devices int) (*plant, error) {
	session, err := history.OpenSession(host, "")
	return &plant{session: session, random: rand.New(rand.NewPCG(1, 0)), devices: devices}, err
}

// points returns how many the server should have.
func (p *plant) points() int64 { return int64(p.devices * p.rows * len(plantTypes)) }

// advance gives every device that many new rows.
func (p *plant) advance(form history.Kind, count int) error {
	for device := range p.devices {
		if err := p.write(form, device, p.rows, count); err != nil {
			return err
		}
	}
	p.rows += count
	return nil
}

// correct gives other values to some earlier rows of one device.
func (p *plant) correct() error {
	first := p.random.IntN(p.rows - correctionRows + 1)
	return p.write(history.InsertTablet, p.random.IntN(p.devices), first, correctionRows)
}

func (p *plant) write(form history.Kind, device, first, count int) error {
	rows := history.Rows{Device: fmt.Sprintf("root.plant.d%d", device), Aligned: device%2 == 0}
	for i, dataType := range plantTypes {
		rows.Columns = append(rows.Columns, history.Column{Name: fmt.Sprintf("s%d", i), Type: dataType, Category: history.Field})
	}
	for n := first; n < first+count; n++ {
		values := make([]any, len(plantTypes))
		for i, dataType := range plantTypes {
			values[i] = p.reading(dataType, device*len(plantTypes)+i, n)
		}
		rows.Times = append(rows.Times, firstTime.Milliseconds()+int64(n)*rowInterval)
		rows.Values = append(rows.Values, values)
	}
	return p.session.Insert(form, &rows)
}

// reading returns a series' value in row n: a slow wave with noise, a counter, or a state that seldom changes.
func (p *plant) reading(dataType tsfile.DataType, series, n int) any {
	level := 50 + 20*math.Sin(float64(series)+float64(n)/500) + p.random.NormFloat64()
	switch dataType {
	case tsfile.Double:
		return math.Round(level*1000) / 1000
	case tsfile.Float:
		return float32(math.Round(level*100) / 100)
	case tsfile.Int64:
		return int64(n)*100 + p.random.Int64N(100)
	case tsfile.Int32:
		return int32(level * 10)
	case tsfile.Boolean:
		return level > 60
	default:
		return machineStates[(series+n/300)%len(machineStates)]
	}
}
