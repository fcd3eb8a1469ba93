cawait_add_test(switch PLAIN)
cawait_add_test(iterators PLAIN)
cawait_add_test(stacks PLAIN)
