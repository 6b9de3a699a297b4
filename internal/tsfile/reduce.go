package tsfile

import "math"

// Each function takes one or more values and returns their minimum, maximum and sum.

func reduceInt32(values []int64) (least, most, sum int64) {
	least, most = values[0], values[0]
	for _, v := range values {
		least, most, sum = min(least, v), max(most, v), sum+v
	}
	return least, most, sum
}

func reduceInt64(values []int64) (least, most int64, sum float64) {
	least, most = values[0], values[0]
	for _, v := range values {
		least, most, sum = min(least, v), max(most, v), sum+float64(v)
	}
	return least, most, sum
}

func reduceFloat(values []int64) (least, most int64, sum float64) {
	least, most = values[0], values[0]
	low := math.Float32frombits(uint32(least))
	high := low
	for _, v := range values {
		x := math.Float32frombits(uint32(v))
		if x < low {
			low, least = x, v
		}
		if x > high {
			high, most = x, v
		}
		sum += float64(x)
	}
	return least, most, sum
}

func reduceDouble(values []int64) (least, most int64, sum float64) {
	least, most = values[0], values[0]
	low := math.Float64frombits(uint64(least))
	high := low
	for _, v := range values {
		x := math.Float64frombits(uint64(v))
		if x < low {
			low, least = x, v
		}
		if x > high {
			high, most = x, v
		}
		sum += x
	}
	return least, most, sum
}

// ascendingPrefix returns how many of the values, from the first, ascend strictly.
func ascendingPrefix(values []int64) int {
	for i := 1; i < len(values); i++ {
		if values[i] <= values[i-1] {
			return i
		}
	}
	return len(values)
}
