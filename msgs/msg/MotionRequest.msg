# A move that a deployed controller wants certified before it makes it.

string run
uint32 number
string reference  # a trajectory CSV file, from rest to rest
float64 least_load  # the mass at the tip lies between these, kg
float64 most_load
