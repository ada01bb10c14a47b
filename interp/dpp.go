package interp

import "github.com/wavejit/wavejit/isa"

const noLane = MaxLanes

// dppSources returns the lane that each lane reads, or noLane.
func dppSources(dpp *isa.DPP, lanes int) *[MaxLanes]uint8 {
	var sources [MaxLanes]uint8
	for lane := range sources {
		from := dppSource(dpp, lane)
		sources[lane] = uint8(pick(from >= 0 && from < lanes, from, noLane))
	}
	return &sources
}

func dppSource(dpp *isa.DPP, lane int) int {
	control := int(dpp.Control)
	row, column, n := lane&^15, lane&15, control&15
	if dpp.Lanes8 {
		return lane&^7 | control>>(lane&7*3)&7
	}
	if control < 0x100 { // quad_perm
		return lane&^3 | control>>(lane&3*2)&3
	}
	switch control &^ 15 {
	case 0x100: // row_shl
		return pick(column+n < 16, lane+n, noLane)
	case 0x110: // row_shr
		return pick(column >= n, lane-n, noLane)
	case 0x120: // row_ror
		return row | (column-n)&15
	case 0x150: // row_newbcast and row_share
		return row | n
	case 0x160: // row_xmask
		return lane ^ n
	}
	switch control {
	case 0x130: // wave_shl
		return lane + 1
	case 0x134: // wave_rol
		return (lane + 1) & 63
	case 0x138: // wave_shr
		return lane - 1
	case 0x13c: // wave_ror
		return (lane - 1) & 63
	case 0x140: // row_mirror
		return lane ^ 15
	case 0x141: // row_half_mirror
		return lane ^ 7
	case 0x142: // row_bcast:15
		return row - 1
	case 0x143: // row_bcast:31
		return lane&32 - 1
	}
	return noLane
}

// dppReadable returns the lanes that may serve as sources.
func (in *Inst) dppReadable(exec uint64) uint64 {
	return pick(in.DPP.FetchInactive, in.allLanes(), exec)
}

// dppActive returns the lanes of exec that write a result.
func (in *Inst) dppActive(exec uint64) (active uint64) {
	if in.DPP.Lanes8 {
		return exec
	}
	readable := in.dppReadable(exec)
	for lane := range lanesOf(exec) {
		enabled := in.DPP.RowMask>>(lane/16)&(in.DPP.BankMask>>(lane/4%4))&1 != 0
		if enabled && (in.DPP.BoundControl || readable>>in.dpp[lane]&1 != 0) {
			active |= 1 << lane
		}
	}
	return active
}

func (in *Inst) dppRead(w *Wave, to, from *Row) {
	readable := in.dppReadable(in.exec(w))
	for lane, source := range in.dpp[:in.lanes()] {
		to[lane] = from[source%MaxLanes] * uint32(readable>>source&1)
	}
}

// SourceLane returns the lane from which DPP or ds_swizzle makes a lane read, or -1 if there is none.
func (in *Inst) SourceLane(lane int) int {
	if in.dpp == nil {
		return swizzledLane(in, nil, lane)
	}
	return pick(in.dpp[lane] == noLane, -1, int(in.dpp[lane]))
}
