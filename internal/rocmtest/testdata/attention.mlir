// A layer of attention with a residual connection: x + softmax(x wq (x wk)^T) x wv.
!square = tensor<32x32xf32>

func.func private @product(%a: !square, %b: !square) -> !square {
  %zero = arith.constant dense<0.0> : !square
  %c = linalg.matmul ins(%a, %b : !square, !square) outs(%zero : !square) -> !square
  return %c : !square
}

func.func @attend(%x: !square, %wq: !square, %wk: !square, %wv: !square) -> !square {
  %q = call @product(%x, %wq) : (!square, !square) -> !square
  %k = call @product(%x, %wk) : (!square, !square) -> !square
  %v = call @product(%x, %wv) : (!square, !square) -> !square
  %room = tensor.empty() : !square
  %turned = linalg.transpose ins(%k : !square) outs(%room : !square) permutation = [1, 0]
  %scores = call @product(%q, %turned) : (!square, !square) -> !square
  %weights = linalg.softmax dimension(1) ins(%scores : !square) outs(%room : !square) -> !square
  %mixed = call @product(%weights, %v) : (!square, !square) -> !square
  %out = arith.addf %x, %mixed : !square
  return %out : !square
}
