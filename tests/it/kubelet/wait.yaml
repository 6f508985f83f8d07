# Model-written deployments for `wait`. `now` and `earlier` are patches of the web server, as in `cases.yaml`.
# The image has only cat, echo, httpd, sh, sleep, tail, test and true. `/bin/busybox` reaches the other programs.

# These work, and only take their time.
- name: needs-ninety-seconds
  now: {container: {command: [sh, -c, "sleep 90; exec httpd -f -p 8080 -h /www"]}}
- name: answers-404-for-a-minute
  now:
    pod: {volumes: [{name: site, emptyDir: {}}]}
    container:
      command: [sh, -c, "(sleep 60; echo up > /site/index.html) & exec httpd -f -p 8080 -h /site"]
      volumeMounts: [{name: site, mountPath: /site}]
- name: crashes-until-its-database-is-up
  now:
    objects:
      - apiVersion: apps/v1
        kind: Deployment
        metadata: {name: database}
        spec:
          selector: {matchLabels: {app: database}}
          template:
            metadata: {labels: {app: database}}
            spec:
              terminationGracePeriodSeconds: 0
              volumes: [{name: socket, hostPath: {path: /run/database, type: DirectoryOrCreate}}]
              containers:
                - name: main
                  image: localhost/web:1
                  command: [sh, -c, "sleep 50; echo > /socket/open; exec httpd -f -p 5432 -h /www"]
                  volumeMounts: [{name: socket, mountPath: /socket}]
                  readinessProbe: {tcpSocket: {port: 5432}, periodSeconds: 2}
    pod: {volumes: [{name: socket, hostPath: {path: /run/database, type: DirectoryOrCreate}}]}
    container:
      command: [sh, -c, "cat /socket/open || exit 1; exec httpd -f -p 8080 -h /www"]
      volumeMounts: [{name: socket, mountPath: /socket}]
- name: crashes-twice
  now:
    pod: {volumes: [{name: tries, emptyDir: {}}]}
    container:
      command: [sh, -c, 'echo -n x >> /tries/all; test "$(cat /tries/all)" = xxx || exit 1; exec httpd -f -p 8080 -h /www']
      volumeMounts: [{name: tries, mountPath: /tries}]
- name: secret-from-an-operator
  now:
    objects: [{apiVersion: external-secrets.io/v1, kind: ExternalSecret, metadata: {name: late}, spec: {}}]
    container: {envFrom: [{secretRef: {name: late}}]}
  later:
    - 55
    - - {apiVersion: v1, kind: Secret, metadata: {name: late}}
      - {apiVersion: external-secrets.io/v1, kind: ExternalSecret, metadata: {name: late}, status: {conditions: [{type: Ready, status: "True"}]}}
- name: secret-from-an-installer
  now:
    objects:
      - {apiVersion: v1, kind: ServiceAccount, metadata: {name: installer}}
      - {apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: installer}, rules: [{apiGroups: [""], resources: [secrets], verbs: [create]}]}
      - apiVersion: rbac.authorization.k8s.io/v1
        kind: RoleBinding
        metadata: {name: installer}
        roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: installer}
        subjects: [{kind: ServiceAccount, name: installer}]
      - apiVersion: batch/v1
        kind: Job
        metadata: {name: installer}
        spec:
          template:
            spec: {serviceAccountName: installer, restartPolicy: Never, containers: [{name: main, image: "localhost/web:1", command: [sleep, "40"]}]}
    container: {envFrom: [{secretRef: {name: generated}}]}
  later: [35, [{apiVersion: v1, kind: Secret, metadata: {name: generated}}]]
- name: cures-a-crash-with-a-variable
  earlier:
    - container: {command: [sh, -c, 'exec httpd -f -p 8080 -h "$SITE"'], env: [{name: SITE, value: /absent}]}
    - '"restartCount":3'
  now: {container: {command: [sh, -c, 'sleep 15; exec httpd -f -p 8080 -h "$SITE"'], env: [{name: SITE, value: /www}]}}
- name: job-succeeds-at-its-third-try
  now:
    workload: {apiVersion: batch/v1, kind: Job, spec: {selector: null}}
    pod: {restartPolicy: OnFailure, volumes: [{name: tries, emptyDir: {}}]}
    container:
      command: [sh, -c, 'echo -n x >> /tries/all; test "$(cat /tries/all)" = xxx']
      volumeMounts: [{name: tries, mountPath: /tries}]
      readinessProbe: null

# These fail for what is in the image or the program.
- name: liveness-fails-later
  cause: status/probe
  says: ["404"]
  now: {container: {livenessProbe: {httpGet: {path: /alive, port: http}, periodSeconds: 3}}}
- name: tag-was-never-pushed
  cause: status/image-pull
  says: [correct the image's name or tag, '"before": "localhost/web:1"', "rollout undo -n tag-was-never-pushed deployment/web --to-revision=1"]
  hides: [hunter]
  earlier: [{container: {env: [{name: PIN, value: hunter1}]}}, '"ready":true']
  now: {container: {image: "localhost:5000/server:2", env: [{name: PIN, value: hunter2}]}}
- name: crashes-and-says-why
  cause: status/crash-loop
  flags: [--logs]
  says: [exits with 1, can't change directory to '/absent']
  now: {container: {command: [httpd, -f, -p, "8080", -h, /absent]}}
- name: crashes-and-keeps-its-log
  cause: status/crash-loop
  hides: [change directory]
  now: {container: {command: [httpd, -f, -p, "8080", -h, /absent]}}
- name: ready-until-it-crashes
  cause: status/crash-loop
  now: {container: {readinessProbe: null, command: [sh, -c, "sleep 3; exec httpd -f -p 8080 -h /absent"]}}
- name: lacks-its-program
  cause: status/cannot-start
  says: [executable file not found]
  now: {container: {command: [node, server.js]}}
- name: script-lacks-its-program
  cause: status/crash-loop
  says: ["127"]
  now: {container: {command: [sh, -c, "exec gunicorn app:main"]}}
- name: init-container-fails
  cause: status/crash-loop
  says: [container migrate]
  now: {pod: {initContainers: [{name: migrate, image: "localhost/web:1", command: [cat, /schema.sql]}]}}
- name: job-fails
  cause: status/job
  flags: [--logs]
  says: [BackoffLimitExceeded, /schema.sql]
  now:
    workload: {apiVersion: batch/v1, kind: Job, spec: {selector: null, backoffLimit: 0}}
    pod: {restartPolicy: Never}
    container: {command: [cat, /schema.sql], readinessProbe: null}
- name: probe-on-an-absent-path
  cause: status/probe
  flags: [--timeout=45s]
  says: ["404"]
  now: {container: {readinessProbe: {httpGet: {path: /healthz}, periodSeconds: 2}}}
- name: store-lacks-the-key
  cause: status/secret
  says: [could not get secret data from provider]
  now:
    objects:
      - apiVersion: external-secrets.io/v1
        kind: ExternalSecret
        metadata: {name: late}
        status: {conditions: [{type: Ready, status: "False", reason: SecretSyncedError, message: could not get secret data from provider}]}
    container: {envFrom: [{secretRef: {name: late}}]}
- name: fits-no-node
  cause: schedule/too-large
  now: {container: {resources: {requests: {cpu: "4000"}}}}
- name: earlier-pod-holds-up-a-stateful-set
  cause: status/unfinished
  says: [kubectl delete pod -n earlier-pod-holds-up-a-stateful-set web-0]
  earlier: [{workload: {kind: StatefulSet}, container: {image: "localhost:5000/server:2"}}, ImagePull]
  now: {workload: {kind: StatefulSet}}
