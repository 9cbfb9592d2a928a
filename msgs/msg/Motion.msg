# A move that a deployed controller wants certified before it makes it.

string run
uint32 number
string reference  # a trajectory CSV file, from rest to rest
