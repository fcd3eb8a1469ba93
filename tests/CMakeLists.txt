cawait_add_subfolders(.)
