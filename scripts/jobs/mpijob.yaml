# Measures GB200 trays on Kubernetes. NOT YET RUN: no cluster has been given this file.
# It needs Kubeflow's MPI operator, NVIDIA's DRA driver, an image built from Containerfile, and a
# ReadWriteMany claim named meshbw-results. Set both images, the workers and their GPUs.
# docs/launchers.md has the commands.

# Gives the workers IMEX. Where NVLink does not join hosts, remove it, the two claims of it,
# and the workers' affinity.
apiVersion: resource.nvidia.com/v1beta1
kind: ComputeDomain
metadata:
  name: meshbw
spec:
  numNodes: 0
  channel:
    resourceClaimTemplate: {name: meshbw-channel}
---
apiVersion: kubeflow.org/v2beta1
kind: MPIJob
metadata:
  name: meshbw
spec:
  slotsPerWorker: 1  # one rank tests all of a pod's GPUs
  sshAuthMountPath: /home/meshbw/.ssh
  launcherCreationPolicy: WaitForWorkersReady
  runPolicy:
    cleanPodPolicy: Running
    backoffLimit: 0  # a second try that passed would hide a fault
    activeDeadlineSeconds: 1800
  mpiReplicaSpecs:
    Launcher:
      replicas: 1
      restartPolicy: Never
      template:
        spec:
          containers:
            - name: launcher
              image: registry.example.com/meshbw
              command: [sh, -ec]
              args:
                - |
                  run="mpirun --hostfile /etc/mpi/hostfile --prtemca prte_keep_fqdn_hostnames 1"
                  run="$run --map-by ppr:1:node --bind-to none"
                  $run cat /tmp/node
                  exec $run meshbw -o "/results/$(date +%Y%m%d-%H%M%S)"
    Worker:
      replicas: 18
      template:
        metadata:
          labels: {meshbw: worker}
        spec:
          affinity:  # all in one NVLink domain
            podAffinity:
              requiredDuringSchedulingIgnoredDuringExecution:
                - topologyKey: nvidia.com/gpu.clique
                  labelSelector: {matchLabels: {meshbw: worker}}
          securityContext: {fsGroup: 1000}
          containers:
            - name: worker
              image: registry.example.com/meshbw
              # Findings name pods, which are gone when the job ends, so the log gets their nodes.
              command: [sh, -ec]
              args: ['echo "$(hostname) is on $NODE" >/tmp/node; exec /usr/sbin/sshd -De']
              env:
                - name: NODE
                  valueFrom:
                    fieldRef: {fieldPath: spec.nodeName}
              readinessProbe:
                tcpSocket: {port: 2222}
              resources:
                limits: {nvidia.com/gpu: 4}
                claims: [{name: channel}]
              volumeMounts:
                - {name: results, mountPath: /results}
                - {name: shared-memory, mountPath: /dev/shm}
          resourceClaims:
            - {name: channel, resourceClaimTemplateName: meshbw-channel}
          volumes:
            - {name: results, persistentVolumeClaim: {claimName: meshbw-results}}
            - {name: shared-memory, emptyDir: {medium: Memory}}
