clusters:
  - servers: 127.0.0.1:1
    sasl:
      mechanism: OAUTHBEARER
      oauth:
        audience: brokers
        token: hunter2
    checkpoints:
      - url: abfss://a@account.dfs.core.windows.net/a
        azure:
          endpoint: https://127.0.0.1:1
          sas_token: sv=1&sig=hunter2
      - url: abfss://b@account.dfs.core.windows.net/b
        azure:
          endpoint: https://127.0.0.1:1
          key: hunter2A
      - url: gs://bucket/c
        gcs:
          endpoint: https://127.0.0.1:1
          credentials: '{"type": "service_account", "private_key": "hunter2", "client_email": "a@example.com", "token_uri": "https://127.0.0.1:1"}'
