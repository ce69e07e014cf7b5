package canon

import (
	"bytes"
	"math"
	"strconv"
)

// AppendFloat appends the c1 text of a float, which always has a point or an
// exponent: 1.0 and the integer 1 are different texts.
func AppendFloat(dst []byte, f float64) []byte {
	switch size := math.Abs(f); {
	case math.IsNaN(f):
		return append(dst, "NaN"...)
	case math.IsInf(f, 1):
		return append(dst, "Infinity"...)
	case math.IsInf(f, -1):
		return append(dst, "-Infinity"...)
	case size != 0 && (size < 1e-4 || size >= 1e16):
		return strconv.AppendFloat(dst, f, 'e', -1, 64)
	}
	start := len(dst)
	dst = strconv.AppendFloat(dst, f, 'f', -1, 64)
	if bytes.IndexByte(dst[start:], '.') < 0 {
		dst = append(dst, ".0"...)
	}
	return dst
}

func (e *Encoder) number(start int) (int, error) {
	i := start
	if e.at(i) == '-' {
		i++
	}
	digits := i
	if e.at(i) == '0' {
		i++
	} else if i = e.skipDigits(i); i == digits {
		return i, e.expected(i, "a JSON value")
	}
	point := i
	if e.at(i) == '.' {
		if i = e.skipDigits(i + 1); i == point+1 {
			return i, e.expected(i, "a digit")
		}
	}
	exponent := i
	if e.at(i)|0x20 == 'e' {
		if i++; e.at(i) == '+' || e.at(i) == '-' {
			i++
		}
		from := i
		if i = e.skipDigits(i); i == from {
			return i, e.expected(i, "a digit")
		}
	}
	switch token := e.src[start:i]; {
	case string(token) == "-0":
		e.dst = append(e.dst, '0')
	case i == point, i == exponent && isShortest(e.src[digits:i]):
		e.dst = append(e.dst, token...)
	default:
		f, _, ok := ParseDecimal(e.src[digits:i])
		if !ok {
			// The syntax is checked, so the one possible error is overflow, which gives infinity.
			f, _ = strconv.ParseFloat(string(token), 64)
		} else if digits > start {
			f = -f
		}
		e.dst = AppendFloat(e.dst, f)
	}
	return i, nil
}

func (e *Encoder) skipDigits(i int) int {
	for i < len(e.src) && e.src[i]-'0' <= 9 {
		i++
	}
	return i
}

// isShortest spares most decimals a parse and a print: up to 15 digits always
// survive a float64, so only a padding zero or a tiny size could change them.
func isShortest(decimal []byte) bool {
	n := len(decimal)
	padded := decimal[n-1] == '0' && decimal[n-2] != '.'
	return n <= 16 && !padded && !bytes.HasPrefix(decimal, []byte("0.0000"))
}
