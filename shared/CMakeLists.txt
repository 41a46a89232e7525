covfarm_layer(base FOLDERS shared/base
              LINKS PkgConfig::jansson PkgConfig::liblz4 PkgConfig::libxxhash)
covfarm_layer(os FOLDERS shared/os USES base)
covfarm_layer(job FOLDERS shared/job USES base proto)
covfarm_layer(profile FOLDERS shared/profile USES job os LINKS PkgConfig::libdeflate)
covfarm_layer(binary FOLDERS shared/binary USES os profile LINKS PkgConfig::libdw PkgConfig::libelf)
covfarm_layer(llvm FOLDERS shared/llvm USES os profile)
covfarm_layer(net FOLDERS shared/net USES os proto LINKS ${NNG})
covfarm_layer(tree FOLDERS shared/tree USES os)
