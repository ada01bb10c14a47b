package examples

import (
	"crypto/aes"
	"crypto/cipher"
	"encoding/binary"
	"math/bits"
	"slices"
)

// The key, plaintext and ciphertext of FIPS-197, appendix C.1.
const (
	fipsKey    = "\x00\x01\x02\x03\x04\x05\x06\x07\x08\x09\x0a\x0b\x0c\x0d\x0e\x0f"
	fipsPlain  = "\x00\x11\x22\x33\x44\x55\x66\x77\x88\x99\xaa\xbb\xcc\xdd\xee\xff"
	fipsCipher = "\x69\xc4\xe0\xd8\x6a\x7b\x04\x30\xd8\xcd\xb7\x80\x70\xb4\xc5\x5a"
)

// aesCounter encrypts with AES-128 in counter mode, with a table in LDS. The counter starts at the
// standard's plaintext and the message with a zero block, so the result starts with its ciphertext.
func aesCounter(j *Job) {
	blocks, repeats := pick(j, 2000, 1_000_100, 1_000_100), pick(j, 1, 5, 5)
	message := generate(aes.BlockSize*blocks, func() byte { return byte(j.random.Uint32()) })
	clear(message[:aes.BlockSize])

	sbox := substitutionBox()
	var table []byte
	for _, s := range sbox {
		table = append(table, double(s), s, s, double(s)^s)
	}
	counter := []byte(fipsPlain)
	encrypted := j.result(len(message) / 4)
	j.launchLine("aes_ctr", blocks, encrypted, input(j, message), input(j, table), input(j, roundKeys(fipsKey, sbox)),
		binary.BigEndian.Uint64(counter), binary.BigEndian.Uint64(counter[8:]), blocks)
	j.steps = slices.Repeat(j.steps, repeats)

	expectExactly(j, encrypted, func() []byte {
		block, _ := aes.NewCipher([]byte(fipsKey)) // The key has a valid length.
		want := make([]byte, len(message))
		cipher.NewCTR(block, counter).XORKeyStream(want, message)
		copy(want, fipsCipher)
		return want
	})
}

// double multiplies by 2 in AES's field.
func double(x byte) byte { return x<<1 ^ x>>7*0x1b }

func substitutionBox() [256]byte {
	powers := [255]byte{1} // of the generator 3
	for i := 1; i < len(powers); i++ {
		powers[i] = powers[i-1] ^ double(powers[i-1])
	}
	var box [256]byte
	for i, power := range powers {
		box[power] = powers[(255-i)%255] // its inverse
	}
	for i, inverse := range box {
		box[i] = 0x63
		for shift := range 5 {
			box[i] ^= bits.RotateLeft8(inverse, shift)
		}
	}
	return box
}

func roundKeys(key string, sbox [256]byte) []byte {
	keys, constant := []byte(key), byte(1)
	for len(keys) < 11*aes.BlockSize {
		word := [4]byte(keys[len(keys)-4:])
		if len(keys)%aes.BlockSize == 0 {
			word = [4]byte{sbox[word[1]] ^ constant, sbox[word[2]], sbox[word[3]], sbox[word[0]]}
			constant = double(constant)
		}
		for _, b := range word {
			keys = append(keys, b^keys[len(keys)-aes.BlockSize])
		}
	}
	return keys
}
