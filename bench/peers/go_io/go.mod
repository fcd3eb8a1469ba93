module go_io

go 1.23
