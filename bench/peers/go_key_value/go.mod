module go_key_value

go 1.23
