_target_: my_model.InHouse
name: own
base_url: ???
persona: You are a careful bookkeeper.
usd_per_million_in: 2
usd_per_million_out: 8
