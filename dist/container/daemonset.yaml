# Writes InfiniBand metrics to /run/hpc-textfile on each node, for the node_exporter that runs there.
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: hpc-textfile
  labels:
    app.kubernetes.io/name: hpc-textfile
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: hpc-textfile
  updateStrategy:
    type: RollingUpdate
    rollingUpdate:
      # Two pods on a node would share the file, and the old one would remove the new one's.
      maxSurge: 0
      maxUnavailable: 10%
  template:
    metadata:
      labels:
        app.kubernetes.io/name: hpc-textfile
    spec:
      nodeSelector:
        kubernetes.io/os: linux
      # A node that is tainted for a fault is the one to keep watching.
      tolerations:
        - operator: Exists
      automountServiceAccountToken: false
      containers:
        - name: hpc-textfile
          # Name the image that you have built and pushed.
          image: hpc-textfile:0.3.0
          args:
            - ib
            - --sysfs=/host/sys
            - --textfile-dir=/out
            - --state-dir=/out
            - --interval=15s
            - --remove-on-exit
          resources:
            requests:
              cpu: 5m
              memory: 16Mi
            limits:
              memory: 64Mi
          securityContext:
            # Only root can read the file that marks Fabric Manager functions.
            runAsUser: 0
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
            seccompProfile:
              type: RuntimeDefault
          volumeMounts:
            - name: sys
              mountPath: /host/sys
              readOnly: true
            - name: textfiles
              mountPath: /out
      volumes:
        # The pod's own sysfs lists the ports, but has no counters.
        - name: sys
          hostPath:
            path: /sys
            type: Directory
        - name: textfiles
          hostPath:
            path: /run/hpc-textfile
            type: DirectoryOrCreate
