package spill

// A Map finds values by a key that is itself a good hash, and keeps only some of them in memory. The values must hold
// no pointer. One goroutine uses it at a time. After a failure of the disk it may lack values, and Err says why.
//
// The first bits of a key choose a block, and the last a slot in it. A block that fills up is divided by one more
// bit, so the map grows a block at a time, and is never held twice.
type Map[V any] struct {
	slots  *Table[slot[V]]
	length int
	// directory has the number of a block for each value of a key's first depth bits.
	directory []int32
	depth     uint8
	blocks    []mapBlock
}

// A slot is empty if its key is 0.
type slot[V any] struct {
	key   uint64
	value V
}

type mapBlock struct {
	filled uint8
	// depth is how many first bits its keys share.
	depth uint8
}

const maxFilled = BlockRecords * 7 / 8

// NewMap is like NewTable.
func NewMap[V any](inMemory int64, purpose string) *Map[V] {
	return &Map[V]{slots: NewTable[slot[V]](inMemory, purpose)}
}

// Len returns the number of keys.
func (m *Map[V]) Len() int { return m.length }

// Err returns the first failure of the disk.
func (m *Map[V]) Err() error { return m.slots.Err() }

// Get returns the value of a key, if it has one.
func (m *Map[V]) Get(key uint64) (value V, found bool) {
	if m.length == 0 {
		return value, false
	}
	_, s := m.find(max(key, 1))
	return s.value, s.key != 0
}

// Put gives a key a value, and reports whether it had none.
func (m *Map[V]) Put(key uint64, value V) (isNew bool) {
	key = max(key, 1)
	if m.directory == nil {
		m.directory = []int32{m.addBlock(0)}
	}
	for m.blocks[m.blockOf(key)].filled >= maxFilled {
		m.divide(key)
	}
	isNew = m.store(slot[V]{key, value})
	if isNew {
		m.length++
	}
	return isNew
}

func (m *Map[V]) blockOf(key uint64) int { return int(m.directory[key>>(64-m.depth)]) }

// find returns the slot that has a key, or else the empty one that would, and its position.
func (m *Map[V]) find(key uint64) (int, slot[V]) {
	number := m.blockOf(key)
	slots := m.slots.block(number).records
	for i := key % BlockRecords; ; i = (i + 1) % BlockRecords {
		if slots[i].key == key || slots[i].key == 0 {
			return number*BlockRecords + int(i), slots[i]
		}
	}
}

func (m *Map[V]) store(s slot[V]) (isNew bool) {
	position, before := m.find(s.key)
	m.slots.Set(position, s)
	if before.key == 0 {
		m.blocks[position/BlockRecords].filled++
	}
	return before.key == 0
}

func (m *Map[V]) addBlock(depth uint8) int32 {
	for range BlockRecords {
		m.slots.Append(slot[V]{})
	}
	m.blocks = append(m.blocks, mapBlock{depth: depth})
	return int32(len(m.blocks) - 1)
}

// divide gives half of a key's block to a new one.
func (m *Map[V]) divide(key uint64) {
	number := m.blockOf(key)
	depth := m.blocks[number].depth + 1
	if depth > m.depth {
		m.doubleDirectory()
	}
	var held [BlockRecords]slot[V]
	old := m.slots.block(number)
	copy(held[:], old.records)
	clear(old.records)
	old.changed = true
	m.blocks[number] = mapBlock{depth: depth}

	added := m.addBlock(depth)
	entries := 1 << (m.depth - depth)
	first := int(key>>(64-depth)|1) * entries
	for i := range entries {
		m.directory[first+i] = added
	}
	for _, s := range held {
		if s.key != 0 {
			m.store(s)
		}
	}
}

func (m *Map[V]) doubleDirectory() {
	doubled := make([]int32, 2*len(m.directory))
	for i := range doubled {
		doubled[i] = m.directory[i/2]
	}
	m.directory = doubled
	m.depth++
}
