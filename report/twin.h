/* How the cause of a device's failed cell ends, once the pair has been tried from host memory. */
#ifndef MESHBW_REPORT_TWIN_H
#define MESHBW_REPORT_TWIN_H

#define TWIN_WORKS                                                                                 \
    "it works from host memory, so the NICs' access to device memory (GPUDirect) is broken"
#define TWIN_FAILS "it fails from host memory too, so the network is broken and not the device"

#endif
