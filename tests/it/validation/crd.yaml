# Uses most of what a CRD's schema can say.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: pipelines.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Pipeline, plural: pipelines}
  versions:
    - name: v1alpha1
      served: false
      storage: false
      schema: {openAPIV3Schema: {type: object}}
    - name: v1
      served: true
      storage: true
      subresources: {status: {}}
      schema:
        openAPIV3Schema:
          type: object
          required: [spec]
          properties:
            status: {type: object, properties: {phase: {type: string, enum: [Ready]}}}
            spec:
              type: object
              description: What the pipeline does.
              required: [mode, source]
              x-kubernetes-validations:
                - {rule: self.minWorkers <= self.maxWorkers, message: minWorkers may not be above maxWorkers}
                - {rule: "self.mode != 'Batch' || has(self.notBefore)", fieldPath: .notBefore}
                - rule: "self.?source.?queue.?name.orValue('none') != 'Batch'"
                - rule: "!has(self.max__dash__age) || self.max__dash__age > self.minWorkers"
                - rule: "!has(self.__namespace__) || !self.__namespace__.startsWith('system-')"
              properties:
                mode:
                  type: string
                  enum: [Stream, Batch]
                  x-kubernetes-validations: [{rule: self == oldSelf, message: mode cannot be changed}]
                minWorkers: {type: integer, format: int32, minimum: 0}
                maxWorkers: {type: integer, minimum: 1, maximum: 100, default: 2}
                share: {type: number, minimum: 0, exclusiveMinimum: true, maximum: 1}
                spare:
                  x-kubernetes-int-or-string: true
                  maxLength: 8
                  x-kubernetes-validations: [{rule: "type(self) == int ? self >= 0 : self.matches('^\\\\d+%$')"}]
                timeout:
                  type: string
                  format: duration
                  x-kubernetes-validations: [{rule: "self <= duration('1h')"}]
                notBefore: {type: string, format: date-time}
                owner: {type: string, minLength: 3, maxLength: 20, pattern: "^[a-z][-a-z0-9]*$"}
                namespace: {type: string, maxLength: 63}
                max-age: {type: integer, multipleOf: 5}
                memory:
                  type: string
                  maxLength: 16
                  x-kubernetes-validations: [{rule: "isQuantity(self) && quantity(self).isLessThan(quantity('8Gi'))"}]
                subnet: {type: string, format: cidr}
                note: {type: string, nullable: true}
                source:
                  type: object
                  oneOf: [{required: [queue]}, {required: [bucket]}]
                  properties:
                    queue: {type: object, required: [name], properties: {name: {type: string, maxLength: 30}}}
                    bucket: {type: string}
                tags: {type: array, x-kubernetes-list-type: set, minItems: 1, items: {type: string}}
                limits: {type: object, maxProperties: 2, additionalProperties: {type: integer, minimum: 1}}
                stages:
                  type: array
                  maxItems: 8
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [port, protocol]
                  x-kubernetes-validations:
                    - rule: "self.all(a, !has(a.after) || self.exists(b, b.name == a.after))"
                      message: a stage must follow one that exists
                  items:
                    type: object
                    required: [name, port]
                    properties:
                      name: {type: string, maxLength: 20}
                      port: {type: integer, minimum: 1, maximum: 65535}
                      protocol: {type: string, default: TCP, enum: [TCP, UDP]}
                      retries: {type: integer, enum: [0, 1, 2, 3]}
                      after: {type: string, maxLength: 20}
                settings: {type: object, x-kubernetes-preserve-unknown-fields: true}
                manifest: {type: object, x-kubernetes-embedded-resource: true, x-kubernetes-preserve-unknown-fields: true}
