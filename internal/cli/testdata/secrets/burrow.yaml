cluster:
  shop:
    servers: [127.0.0.1:1]
    client-profile: shop
client-profile:
  shop:
    sasl: shop
    client-id: lag
sasl:
  shop: {username: lag, password: "a,hunter2"}
notifier:
  hook:
    class-name: http
    url-open: http://127.0.0.1:1/hunter2
    group-allowlist: ^billing-
    password: hunter2
    method-open: POST
    headers: {Authorization: Bearer hunter2}
    extras:
      key: hunter2
      other: "hunter2"
