# Commit this file before the study runs. Change it only with `python -m engine amend`.
format: 1
study: smol-libraries
registration:
  time: '2026-12-31T08:42:28+00:00'
  overrides:
  - experiment=smol-libraries
  design:
    metric: score
    comparisons:
    - bm25 vs b0
    - outline vs b0
    - kg_source vs b0
    - kg_source vs bm25
    - kg_source vs outline
    frontier: glm
    pairs:
    - treatment: smol[max_tokens=320,temperature=0]/bm25[context_tokens=500]/libraries/v2
      baseline: smol[max_tokens=320,temperature=0]/b0/libraries/v2
    - treatment: smol[max_tokens=320,temperature=0]/outline[context_tokens=500]/libraries/v2
      baseline: smol[max_tokens=320,temperature=0]/b0/libraries/v2
    - treatment: smol[max_tokens=320,temperature=0]/kg_source[context_tokens=500]/libraries/v2
      baseline: smol[max_tokens=320,temperature=0]/b0/libraries/v2
    - treatment: smol[max_tokens=320,temperature=0]/kg_source[context_tokens=500]/libraries/v2
      baseline: smol[max_tokens=320,temperature=0]/bm25[context_tokens=500]/libraries/v2
    - treatment: smol[max_tokens=320,temperature=0]/kg_source[context_tokens=500]/libraries/v2
      baseline: smol[max_tokens=320,temperature=0]/outline[context_tokens=500]/libraries/v2
    cells:
      smol[max_tokens=320,temperature=0]/b0/libraries/v2:
        model: smol[max_tokens=320,temperature=0]
        condition: b0
        task_set: libraries
        protocol: v2
        seed: 0
        repetitions: 1
        tasks: libraries
        settings:
          model:
            _target_: engine.models.embedded.model.Embedded
            name: HuggingFaceTB/SmolLM2-1.7B-Instruct
            temperature: 0.0
            window: 8192
            max_tokens: 320
            revision: null
          condition:
            _target_: conditions.baseline.Baseline
          protocol:
            feedback: visible
            max_calls: 40
            limits:
              test_seconds: 5
              run_seconds: 300
              memory_mb: 1024
              processes: 64
              disk_mb: 256
            evaluators:
              python:
                _target_: evaluators.python.adapter.PythonAdapter
                score: gained
              c:
                _target_: evaluators.c.adapter.CAdapter
                weights:
                  behaviour: 40
                  invariants: 20
                  sanitizers: 15
                  regressions: 10
                  strict_build: 5
                  scope: 5
                  fidelity: 5
                cases: 200
                case_seconds: 0.1
                warnings:
                - -O2
                - -Wall
                - -Wextra
                - -Wpedantic
                - -Wshadow
                - -Wmissing-prototypes
                backend: builtin
                follow_indirect: true
        hashes:
          condition source or templates: 2f9a5ab539d1bcb5
          reply parser or extractor: 14943b1fee5b21dc
          evaluator source: 525ab29e12b620f6
          protocol: d65c04649bf0eaf7
        pins:
          revision: 31b70e2e869a7173562077fd711b654946d38674
          quantisation: int8
          conversion: '2'
        behaviour:
          shared prompts: 2
      smol[max_tokens=320,temperature=0]/bm25[context_tokens=500]/libraries/v2:
        model: smol[max_tokens=320,temperature=0]
        condition: bm25[context_tokens=500]
        task_set: libraries
        protocol: v2
        seed: 0
        repetitions: 1
        tasks: libraries
        settings:
          model:
            _target_: engine.models.embedded.model.Embedded
            name: HuggingFaceTB/SmolLM2-1.7B-Instruct
            temperature: 0.0
            window: 8192
            max_tokens: 320
            revision: null
          condition:
            _target_: conditions.plain_source.Bm25
            context_tokens: 500
          protocol:
            feedback: visible
            max_calls: 40
            limits:
              test_seconds: 5
              run_seconds: 300
              memory_mb: 1024
              processes: 64
              disk_mb: 256
            evaluators:
              python:
                _target_: evaluators.python.adapter.PythonAdapter
                score: gained
              c:
                _target_: evaluators.c.adapter.CAdapter
                weights:
                  behaviour: 40
                  invariants: 20
                  sanitizers: 15
                  regressions: 10
                  strict_build: 5
                  scope: 5
                  fidelity: 5
                cases: 200
                case_seconds: 0.1
                warnings:
                - -O2
                - -Wall
                - -Wextra
                - -Wpedantic
                - -Wshadow
                - -Wmissing-prototypes
                backend: builtin
                follow_indirect: true
        hashes:
          condition source or templates: 3b82f625103cef86
          reply parser or extractor: 14943b1fee5b21dc
          evaluator source: 525ab29e12b620f6
          protocol: d65c04649bf0eaf7
        pins:
          revision: 31b70e2e869a7173562077fd711b654946d38674
          quantisation: int8
          conversion: '2'
        behaviour:
          shared prompts: 2
          source context: 2
          refinement: 2
          python graph: 2
      smol[max_tokens=320,temperature=0]/outline[context_tokens=500]/libraries/v2:
        model: smol[max_tokens=320,temperature=0]
        condition: outline[context_tokens=500]
        task_set: libraries
        protocol: v2
        seed: 0
        repetitions: 1
        tasks: libraries
        settings:
          model:
            _target_: engine.models.embedded.model.Embedded
            name: HuggingFaceTB/SmolLM2-1.7B-Instruct
            temperature: 0.0
            window: 8192
            max_tokens: 320
            revision: null
          condition:
            _target_: conditions.chosen_source.Outline
            context_tokens: 500
          protocol:
            feedback: visible
            max_calls: 40
            limits:
              test_seconds: 5
              run_seconds: 300
              memory_mb: 1024
              processes: 64
              disk_mb: 256
            evaluators:
              python:
                _target_: evaluators.python.adapter.PythonAdapter
                score: gained
              c:
                _target_: evaluators.c.adapter.CAdapter
                weights:
                  behaviour: 40
                  invariants: 20
                  sanitizers: 15
                  regressions: 10
                  strict_build: 5
                  scope: 5
                  fidelity: 5
                cases: 200
                case_seconds: 0.1
                warnings:
                - -O2
                - -Wall
                - -Wextra
                - -Wpedantic
                - -Wshadow
                - -Wmissing-prototypes
                backend: builtin
                follow_indirect: true
        hashes:
          condition source or templates: cf1cbb66a638b486
          reply parser or extractor: 14943b1fee5b21dc
          evaluator source: 525ab29e12b620f6
          protocol: d65c04649bf0eaf7
        pins:
          revision: 31b70e2e869a7173562077fd711b654946d38674
          quantisation: int8
          conversion: '2'
        behaviour:
          shared prompts: 2
          python graph: 2
      smol[max_tokens=320,temperature=0]/kg_source[context_tokens=500]/libraries/v2:
        model: smol[max_tokens=320,temperature=0]
        condition: kg_source[context_tokens=500]
        task_set: libraries
        protocol: v2
        seed: 0
        repetitions: 1
        tasks: libraries
        settings:
          model:
            _target_: engine.models.embedded.model.Embedded
            name: HuggingFaceTB/SmolLM2-1.7B-Instruct
            temperature: 0.0
            window: 8192
            max_tokens: 320
            revision: null
          condition:
            _target_: conditions.chosen_source.GraphSource
            context_tokens: 500
          protocol:
            feedback: visible
            max_calls: 40
            limits:
              test_seconds: 5
              run_seconds: 300
              memory_mb: 1024
              processes: 64
              disk_mb: 256
            evaluators:
              python:
                _target_: evaluators.python.adapter.PythonAdapter
                score: gained
              c:
                _target_: evaluators.c.adapter.CAdapter
                weights:
                  behaviour: 40
                  invariants: 20
                  sanitizers: 15
                  regressions: 10
                  strict_build: 5
                  scope: 5
                  fidelity: 5
                cases: 200
                case_seconds: 0.1
                warnings:
                - -O2
                - -Wall
                - -Wextra
                - -Wpedantic
                - -Wshadow
                - -Wmissing-prototypes
                backend: builtin
                follow_indirect: true
        hashes:
          condition source or templates: cf1cbb66a638b486
          reply parser or extractor: 14943b1fee5b21dc
          evaluator source: 525ab29e12b620f6
          protocol: d65c04649bf0eaf7
        pins:
          revision: 31b70e2e869a7173562077fd711b654946d38674
          quantisation: int8
          conversion: '2'
        behaviour:
          shared prompts: 2
          python graph: 2
    tasks:
      libraries:
        funcy-completion-funcy.colls.all: 594a3570e23a0aac
        funcy-completion-funcy.colls.any: 08dc2fffd723091b
        funcy-completion-funcy.colls.some: 970381900fee2584
        funcy-completion-funcy.funcolls.any_fn: f953f46466b117b4
        funcy-completion-funcy.funcs.compose: 3acf65f807da0605
        funcy-completion-funcy.seqs.map: 784581e9ee85da03
        funcy-generation-funcy.colls.one: 17b49fb76a146cb8
        funcy-generation-funcy.colls.walk: 4547b56af0b65a60
        funcy-generation-funcy.funcs.juxt: 1b0b5cc16945590a
        funcy-generation-funcy.seqs.filter: 3ef59b971575dd1f
        funcy-generation-funcy.seqs.lfilter: 060484fc6c4626dd
        funcy-generation-funcy.seqs.lmap: cc1db87d91ebab7a
        funcy-generation-funcy.seqs.reductions: 286979c20fed86fb
        funcy-repair-funcy.colls.select: a7c87e5ad67476cf
        funcy-repair-funcy.colls.select_values: 1949736f6c565b36
        funcy-repair-funcy.colls.walk_values: dbe347696afd0ea9
        funcy-repair-funcy.debug.LabeledContextDecorator.decorator: 5200bfb10a21b0a6
        funcy-repair-funcy.seqs._cut: 883cab658ac3f7ea
        funcy-repair-funcy.seqs.count_by: 8eabcde167ce67f1
        funcy-repair-funcy.seqs.flatten: e921b2fcb7120577
        jinja-completion-jinja2.compiler.CodeGenerator.visit_Dict: ff619489e223db22
        jinja-completion-jinja2.compiler.CodeGenerator.writeline: a1408d6ab275880d
        jinja-completion-jinja2.idtracking.RootVisitor._simple_visit: d39d76d574e26c45
        jinja-completion-jinja2.nodes.CondExpr.as_const: d7012f49e691f932
        jinja-completion-jinja2.parser.Parser.parse_not: 63447acff014c3bc
        jinja-completion-jinja2.runtime.LoopContext.last: 53049cc2bca0e323
        jinja-generation-jinja2.compiler.CodeGenerator.newline: 5a1547e3f8d35dfa
        jinja-generation-jinja2.environment.Environment.lexer: 5865e7065bf6072a
        jinja-generation-jinja2.idtracking.FrameSymbolVisitor.visit_For: 8ceaf7d00a948a44
        jinja-generation-jinja2.parser.Parser.is_tuple_end: d5d43d7f1f4f5d88
        jinja-generation-jinja2.parser.Parser.parse_set: 9e05f01b90625681
        jinja-generation-jinja2.runtime.Undefined._fail_with_undefined_error: 00be1697552f5aee
        jinja-generation-jinja2.sandbox.SandboxedEnvironment.unsafe_undefined: 2b66b89d065605f8
        jinja-repair-jinja2.compiler.CodeGenerator.simple_write: 188a1aed8c7c2931
        jinja-repair-jinja2.compiler.CodeGenerator.visit_Const: ae91e2f9c4d1474c
        jinja-repair-jinja2.compiler.CodeGenerator.visit_Operand: 725e44e94748ef2c
        jinja-repair-jinja2.filters.sync_do_first: 18d6cf8251014317
        jinja-repair-jinja2.loaders.PrefixLoader.get_source: b4c6a0c674521d33
        jinja-repair-jinja2.parser.Parser.parse_pow: 7ab2023680eddd9d
        jinja-repair-jinja2.visitor.NodeVisitor.visit: dc787eeadf8db6ed
        oauthlib-completion-oauthlib.oauth1.rfc5849.request_validator.RequestValidator.allowed_signature_methods: a5970e3af959fe10
        oauthlib-completion-oauthlib.oauth2.rfc6749.endpoints.base.BaseEndpoint._raise_on_unsupported_token: 370facbb8d191626
        oauthlib-completion-oauthlib.oauth2.rfc6749.endpoints.resource.ResourceEndpoint.__init__: aa5c3ab203c3e301
        oauthlib-completion-oauthlib.oauth2.rfc6749.grant_types.refresh_token.RefreshTokenGrant.__init__: 44b91aff29ff5b2c
        oauthlib-completion-oauthlib.oauth2.rfc6749.tokens.OAuth2Token.old_scope: 2d8550cc47de1c72
        oauthlib-completion-oauthlib.oauth2.rfc6749.tokens.OAuth2Token.scope: fea2a253120234c0
        oauthlib-completion-oauthlib.openid.connect.core.grant_types.implicit.ImplicitGrant.__init__: 16d5c049bbd443fc
        oauthlib-generation-oauthlib.oauth2.rfc6749.endpoints.base.BaseEndpoint._raise_on_bad_post_request: bfd4d73b3ad401a6
        oauthlib-generation-oauthlib.oauth2.rfc6749.endpoints.base.BaseEndpoint._raise_on_invalid_client: c06b4b375da9123a
        oauthlib-generation-oauthlib.oauth2.rfc6749.endpoints.base.BaseEndpoint._raise_on_missing_token: a91a6508f2bef30d
        oauthlib-generation-oauthlib.oauth2.rfc6749.grant_types.base.GrantTypeBase.validate_client_authentication: 541bd83af4567e32
        oauthlib-generation-oauthlib.oauth2.rfc6749.tokens.random_token_generator: a762d7975b82789d
        oauthlib-generation-oauthlib.oauth2.rfc6749.tokens.signed_token_generator: 7a3bc0114e1ac9f1
        oauthlib-repair-oauthlib.oauth1.rfc5849.endpoints.base.BaseEndpoint.__init__: 4806e209997cf043
        oauthlib-repair-oauthlib.oauth2.rfc6749.clients.web_application.WebApplicationClient.__init__: 4c53701b2a5dc566
        oauthlib-repair-oauthlib.oauth2.rfc6749.endpoints.authorization.AuthorizationEndpoint.__init__: fa7a140db820300c
        oauthlib-repair-oauthlib.oauth2.rfc6749.endpoints.base.BaseEndpoint._raise_on_bad_method: e6850a2ab2d7bc12
        oauthlib-repair-oauthlib.oauth2.rfc6749.endpoints.token.TokenEndpoint.__init__: 678a5060bad58abb
        oauthlib-repair-oauthlib.oauth2.rfc6749.tokens.BearerToken.validate_request: cd12302f8cc64a10
        oauthlib-repair-oauthlib.openid.connect.core.grant_types.implicit.ImplicitGrant.add_id_token: f9f770bd07e2a847
        pypika-completion-pypika.analytics.NTile.__init__: d592d098121c1c3d
        pypika-completion-pypika.clickhouse.type_conversion.ToFixedString.get_sql: d054f1521e4fc22c
        pypika-completion-pypika.queries.Column.get_name_sql: 39d206d363992cfc
        pypika-completion-pypika.terms.Criterion.__or__: 9e9e85448140d3ce
        pypika-completion-pypika.terms.Term.__gt__: 569eb1bcb38fe91a
        pypika-completion-pypika.terms.Term.__ne__: 29a5788ecd9e0c50
        pypika-completion-pypika.terms.Term.as_of: 11eda3c62d147217
        pypika-generation-pypika.dialects.MySQLQueryBuilder._select_sql: 042b193bc120bb85
        pypika-generation-pypika.queries.Joiner.cross: 66d5b540c412420e
        pypika-generation-pypika.queries.Query.create_index: ce9773331ee2e60e
        pypika-generation-pypika.queries.QueryBuilder._columns_sql: bc8d1f35c68b6997
        pypika-generation-pypika.terms.Function.is_aggregate: 9ce4b87a60accaf5
        pypika-repair-pypika.dialects.SQLLiteQueryBuilder._replace_sql: ba48083ad0afdb78
        pypika-repair-pypika.functions.Cast.__init__: 9ac53caed8bb82d9
        pypika-repair-pypika.functions.Extract.__init__: 7ab91d36f4605a96
        pypika-repair-pypika.functions.Insert.__init__: 38d26bf872ff039a
        pypika-repair-pypika.queries.Join.get_sql: 1398c62dfe6e89dd
        pypika-repair-pypika.queries.Joiner.using: 7633bc6a0a937147
        pypika-repair-pypika.terms.BetweenCriterion.get_sql: 5967be61d2006318
        pypika-repair-pypika.terms.JSON.contains: 3aa722298f63b720
        python-docx-completion-docx.image.bmp.Bmp.content_type: 4309134427f14cd6
        python-docx-completion-docx.image.tiff._IfdParser._entry_count: 9cd48d11fe603d5c
        python-docx-completion-docx.image.tiff._TiffParser.parse: 17bdd9ce2a43988f
        python-docx-completion-docx.opc.package.Unmarshaller._unmarshal_relationships: 05394e70f8459e82
        python-docx-completion-docx.oxml.simpletypes.ST_OnOff.convert_from_xml: 6a5337c6c954e912
        python-docx-completion-docx.section._Header._prior_headerfooter: 88cf3339c4b1535f
        python-docx-generation-docx.comments.Comments.get: 81c3d701af4e5095
        python-docx-generation-docx.image.jpeg._JfifMarkers.sof: 964ac2d4d8587d4e
        python-docx-generation-docx.image.png._ChunkFactory: 4d25f57b72585744
        python-docx-generation-docx.opc.pkgreader.PackageReader.from_file: 107cb56a60aa3838
        python-docx-generation-docx.opc.pkgreader._ContentTypeMap._add_default: 0b9310099aefd50d
        python-docx-generation-docx.styles.latent.LatentStyles.__getitem__: 0d5733a98db94033
        python-docx-generation-docx.text.run.Run.clear: 5fe9419298669351
        python-docx-repair-docx.blkcntnr.BlockItemContainer.__init__: 28885c82c0806c7b
        python-docx-repair-docx.drawing.Drawing.__init__: 989abbbb395f2a03
        python-docx-repair-docx.oxml.section.CT_SectPr.get_headerReference: f8342e1a82874904
        python-docx-repair-docx.oxml.settings.CT_Settings.evenAndOddHeaders_val: 1cd034850cc2a94d
        python-docx-repair-docx.oxml.text.paragraph.CT_P.style: 22c87b211952f964
        python-docx-repair-docx.shape.InlineShapes.__init__: 862ff19dab5a6f27
        python-docx-repair-docx.shape.InlineShapes._inline_lst: 98a75a6968f1ae71
  hash: 443a79d20fc80273b67371667caf75a95ab82dd61fbd59817ad130d7872a44bf
