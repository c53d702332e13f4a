# A deployment on Azure OpenAI. openai_compatible.yaml has the other settings.
defaults: [openai_compatible, _self_]
name: ???  # the deployment
base_url: ???  # such as https://RESOURCE.openai.azure.com
api_version: "2024-10-21"
api_key_env: AZURE_OPENAI_API_KEY
key_required: true
