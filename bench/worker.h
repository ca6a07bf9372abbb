/* The worker: one endpoint's plugins, obeying commands on a socket. */
#ifndef MESHBW_WORKER_H
#define MESHBW_WORKER_H

/* How a driver starts the program as a worker, with the socket on WORKER_FD. */
#define WORKER_ARGUMENT "--worker-of-driver"
enum { WORKER_FD = 3 };

/* Returns when the driver closes the socket. */
void worker_serve(int socket, bool in_driver);

#endif
