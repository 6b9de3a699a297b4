package plan

import "time"

// A turn is a group on its way through a batch: it is first chosen, and then finished.
type turn struct {
	// standIn is the one file that the queue knows the group by.
	standIn *File
	points  *GroupView
	Choice
	failure error
}

// isQuick reports whether choosing takes about as long as a confirmation waits, at most.
func (t *turn) isQuick() bool {
	const small = 4 << 20
	var size int64
	for _, e := range t.standIn.Group.Files {
		size += e.Size
	}
	return size <= small
}

// takeTurns finishes the turns in order. While one cannot be confirmed yet it chooses the next, but only a quick one,
// since the destination may lack points until a chosen group has been sent.
func takeTurns(turns []*turn, choose, finish func(*turn) error) error {
	chosen := 0
	for i, t := range turns {
		for chosen == i || chosen < len(turns) && time.Now().Before(t.ConfirmAt) && turns[chosen].isQuick() {
			if err := choose(turns[chosen]); err != nil {
				return err
			}
			chosen++
		}
		if err := finish(t); err != nil {
			return err
		}
	}
	return nil
}
