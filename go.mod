module github.com/wavejit/wavejit

go 1.26
