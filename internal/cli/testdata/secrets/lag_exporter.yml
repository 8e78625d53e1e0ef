clusters:
  - name: shop
    servers: [127.0.0.1:1]
    client_id: lag
    sasl:
      mechanism: OAUTHBEARER
      password: hunter2
      username: lag
      oauth:
        token_url: https://127.0.0.1:1/token
        ca_password: "hunter2"
  - name: logs
    sasl: {mechanism: PLAIN, username: lag, password: "a,hunter2"}
    servers: 127.0.0.1:1
group_settings:
  - match: ^billing-
    labels:
      team: payments
notifiers:
  - name: hook
    url: http://127.0.0.1:1/hunter2
    method: POST
    url_close: "http://127.0.0.1:1/hunter2"
    format: json
    headers: {Authorization: Bearer hunter2}
    extras:
      key: hunter2
      other: "hunter2"
  - server: 127.0.0.1
    port: 1
    username: lag
    to: a@example.com
    from: b@example.com
    password:
      "hunter2: hunter2"
