# Each joint's Lyapunov function beside its certified level.

float64 time  # on the reference, s
float64[] value  # V
float64[] level  # c(t)
bool valid  # false once the certificate is withdrawn
