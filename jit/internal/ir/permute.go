package ir

// Permute returns the slice whose lane i is element index(i) of x and y end to end. A negative
// index stands where the result does not matter.
func (b *Builder) Permute(x, y *Node, index func(lane int) int) *Node {
	var picks [len(Lanes{})]pick
	for i := range b.Host.Width {
		if at := index(i); at >= b.Host.Width {
			picks[i] = pick{y, at - b.Host.Width}
		} else if at >= 0 {
			picks[i] = pick{x, at}
		}
	}
	through := picks
	for i, p := range picks {
		if p.from != nil && p.from.Op == Permute {
			through[i] = pick{}
			if at := int(p.from.Lanes[p.lane]); at != AnyLane {
				through[i] = pick{p.from.Args[at/b.Host.Width], at % b.Host.Width}
			}
		}
	}
	if n := b.permute(through[:b.Host.Width]); n != nil {
		return n
	}
	return b.permute(picks[:b.Host.Width])
}

type pick struct {
	from *Node
	lane int
}

// permute returns nil if the picks come from more than two vectors.
func (b *Builder) permute(picks []pick) *Node {
	var x, y *Node
	var lanes Lanes
	identity := true
	for i, p := range picks {
		switch {
		case p.from == nil:
			lanes[i] = AnyLane
		case x == nil || p.from == x:
			x, lanes[i] = p.from, uint8(p.lane)
			identity = identity && (p.lane == i || x.Scalar())
		case y == nil || p.from == y:
			y, lanes[i] = p.from, uint8(p.lane+len(picks))
		default:
			return nil
		}
	}
	switch {
	case x == nil:
		return b.Int(0)
	case y == nil && identity:
		return x
	case y == nil:
		y = x
	}
	return b.pure(Node{Op: Permute, Type: V32, Args: []*Node{x, y}, Lanes: lanes})
}

// Zip interleaves the lanes of x and y, which takes two slices.
func (b *Builder) Zip(x, y *Node) (first, second *Node) {
	width := b.Host.Width
	return b.Permute(x, y, func(i int) int { return i/2 + i%2*width }),
		b.Permute(x, y, func(i int) int { return (width+i)/2 + i%2*width })
}

// Unzip undoes Zip.
func (b *Builder) Unzip(first, second *Node) (x, y *Node) {
	return b.Permute(first, second, func(i int) int { return 2 * i }),
		b.Permute(first, second, func(i int) int { return 2*i + 1 })
}

// Stash returns the address of a copy of the whole of v, through which slices can see each other.
func (b *Builder) Stash(v *Node) *Node {
	n := Node{Op: Stash, Type: S64, Args: []*Node{v}, Late: true, Imm: uint64(len(b.trace.Segments))}
	return b.pure(n)
}

// RecordPlace says where Records puts the first dword of a lane's record: in which vector, and in
// which lane of it. The others follow it.
func RecordPlace(lane, dwords int) (vector, at int) {
	each := 4 / dwords
	return lane % 4 / each, lane/4*4 + lane%each*dwords
}

// Records joins two or four vectors into a record for each lane. Nothing leaves its group of four
// lanes, which makes it cheap on every host.
func (b *Builder) Records(fields ...*Node) []*Node {
	var key [4]*Node
	if copy(key[:], fields); b.fields[key] != nil {
		return b.fields[key]
	}
	if len(fields) == 2 {
		return []*Node{b.inQuads(fields[0], fields[1], 0, 4, 1, 5), b.inQuads(fields[0], fields[1], 2, 6, 3, 7)}
	}
	low, high := b.Records(fields[0], fields[1]), b.Records(fields[2], fields[3])
	return []*Node{
		b.inQuads(low[0], high[0], 0, 1, 4, 5), b.inQuads(low[0], high[0], 2, 3, 6, 7),
		b.inQuads(low[1], high[1], 0, 1, 4, 5), b.inQuads(low[1], high[1], 2, 3, 6, 7),
	}
}

// Fields undoes Records.
func (b *Builder) Fields(records ...*Node) []*Node {
	var fields [4]*Node
	if len(records) == 2 {
		fields[0], fields[1] = b.inQuads(records[0], records[1], 0, 2, 4, 6), b.inQuads(records[0], records[1], 1, 3, 5, 7)
	} else {
		copy(fields[:], b.Records(records...)) // a transposition undoes itself
	}
	b.fields[fields] = records
	return fields[:len(records)]
}

func (b *Builder) inQuads(x, y *Node, order ...int) *Node {
	return b.Permute(x, y, func(lane int) int { return InQuads(b.Host.Width, lane, order...) })
}

// InQuads returns a lane's index in a Permute that treats every four lanes alike. In their order,
// 4 to 7 stand for the second argument's.
func InQuads(width, lane int, order ...int) int {
	return order[lane%4]/4*width + lane&^3 + order[lane%4]%4
}
