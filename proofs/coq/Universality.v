(** * Which networks realize every grid tensor *)

From mathcomp Require Import all_ssreflect all_algebra zify ring.
From Expressive Require Import Definitions Basics.

Set Implicit Arguments.
Unset Strict Implicit.
Import Order.TTheory GRing.Theory Num.Theory.
Local Open Scope ring_scope.

Section Universality.
Variables (R : realFieldType) (net : network) (F : features R).
Local Notation M := (templates net).

(** ** A wide tree contains the shallow network

    Identity matrices above the first layer let each channel pool its own one-patch functions [h a]. *)

Section Contains.
Variables (Z : nat) (pooled : nat -> seq nat -> tensor R) (h : nat -> nat -> nat -> R).
Hypothesis regular_F : invertible M F.
Hypothesis of_patch : forall a i x, pooled a [:: i] x = h a i (x i).
Hypothesis of_window : forall a n (parts : nat -> seq nat) x, (0 < n)%N ->
  pool (pooling net) n (fun k => activate (activation net) (pooled a (parts k) x)) =
  pooled a (flatten (map parts (iota 0 n))) x.

Lemma contains_shallow t (u : nat -> nat -> R) : wide Z t ->
  computes net F t (fun c x => \sum_(a < Z) u c a * pooled a (leaves t) x).
Proof.
elim: t u => [i u _|r n child IH u /wideP[Zr n0 filled]].
  apply: eq_computes (computes_patch i (fun c d => \sum_(a < Z) u c a * h a i d) regular_F) _ => c x _.
  by apply: eq_bigr => a _; rewrite of_patch.
have copies k kn := IH k (fun c a => (a == c)%:R) (filled k kn).
apply: eq_computes (computes_node r (fun c a => (a < Z)%:R * u c a) n0 copies) _ => c x _.
rewrite -(sum_first (fun a => u c a * pooled a _ x) Zr); apply: eq_bigr => a _.
case: ltnP => aZ; rewrite ?mul0r // !mul1r -of_window //; congr (_ * _); apply: pool_ext => k.
by rewrite (sum_single (fun b => pooled b _ x)).
Qed.

End Contains.

(** ** The two constructions

    Channel [a] tests whether the patches 1, ..., N - 1 spell [a], and reads the table along patch 0. *)

Section Table.
Hypotheses (formed : well_formed net) (unshared : shared net = false) (regular_F : invertible M F).
Variable table : seq nat -> R.
Let rest := iota 1 (patches net - 1).
Let Z := (M ^ (patches net - 1))%N.
Let entry a d := table (d :: map (spelling M rest a) rest).

Let all_patches : perm_eq (leaves (layout net)) (0%N :: rest).
Proof.
case/and3P: formed => _ /has_leaf[i]; rewrite /rest /patches.
by case: leaves => //= ? ? _; rewrite subn1.
Qed.

Let rest_not_first i : i \in rest -> (i == 0%N) = false.
Proof. by rewrite mem_iota; case: i. Qed.

Let spelled x : on_grid M x -> (number M rest x < Z)%N.
Proof. by move/(number_lt rest); rewrite size_iota. Qed.

Let spells a x : (a < Z)%N -> on_grid M x ->
  all (fun i => x i == spelling M rest a i) rest = (a == number M rest x).
Proof.
move=> aZ grid; apply/allP/eqP => [same|-> i is_in]; last by rewrite spelling_number.
by rewrite (@eq_number _ _ _ (spelling M rest a)) ?number_spelling ?iota_uniq ?size_iota // => i /same/eqP.
Qed.

Let looks_up x : on_grid M x -> entry (number M rest x) (x 0%N) = table [seq x i | i <- iota 0 (patches net)].
Proof.
move=> grid; rewrite /patches (perm_size all_patches) /= size_iota; congr (table (_ :: _)).
exact/eq_in_map/spelling_number.
Qed.

Theorem product_table : activation net = Linear -> pooling net = Product -> wide Z (layout net) ->
  realizes net F (fun x => table [seq x i | i <- iota 0 (patches net)]).
Proof.
move=> linear product enough.
pose h a i d := if i == 0%N then entry a d else (d == spelling M rest a i)%:R.
have [||w H] := @contains_shallow Z (fun a s x => \prod_(i <- s) h a i (x i)) h regular_F _ _ _ (fun _ _ =>
  1) enough.
- by move=> a i x; rewrite big_seq1.
- by move=> a n parts x _; rewrite linear product big_flatten big_map big_iota.
exists w => x grid; rewrite score_unshared // H // -looks_up // -(sum_single (entry^~ _) (spelled grid)).
apply: eq_bigr => a _; rewrite mul1r (perm_big _ all_patches) big_cons mulrC -spells //; congr (_ * _).
case: allP => [same|/allP/allPn[i is_in /negbTE differs]].
  by apply: big1_seq => i /andP[_ is_in]; rewrite /h rest_not_first ?same.
by rewrite (big_rem i) //= /h rest_not_first // differs mul0r.
Qed.

Lemma top_of_tops n (parts : nat -> seq nat) (v : nat -> R) : (0 < n)%N ->
  pool Max n (fun k => activate ReLU (\top_(i <- parts k) v i)) =
    \top_(i <- flatten (map parts (iota 0 n))) v i.
Proof.
move=> n0; rewrite (pool_ext _ _ (fun k => activate_id _ (top_ge0 _ _))); set part := fun k => _.
apply/le_anti/andP; split.
  have [k kn ->] := max_attained part n0; rewrite top_le top_ge0; apply/allP => i ik.
  by apply/bigmax_ge/flatten_mapP; exists k; rewrite ?mem_iota.
rewrite top_le (le_trans (top_ge0 _ _) (max_ge part n0)); apply/allP => i /flatten_mapP[k].
by rewrite mem_iota => kn ik; apply: le_trans (max_ge part kn); apply: bigmax_ge.
Qed.

(** The entries lie in [-K, K]. A channel gives its entry plus K if its test passes, and otherwise 2K.
    Channel [Z] is always 1, and removes the constant. *)
Theorem max_table : activation net = ReLU -> pooling net = Max -> wide (Z + 1) (layout net) ->
  realizes net F (fun x => table [seq x i | i <- iota 0 (patches net)]).
Proof.
move=> relu max; rewrite addn1 => enough.
pose K := \top_(a <- iota 0 Z) \top_(d <- iota 0 M) `|entry a d|;
  have K0 : 0 <= K + K by rewrite addr_ge0 ?top_ge0.
have bounded a d : (a < Z)%N -> (d < M)%N -> 0 <= entry a d + K <= K + K.
  move=> aZ dM; rewrite lerD2r -lerBlDr sub0r -ler_norml.
  by apply: le_trans (bigmax_ge _ _ (_ : a \in _)); [apply: (bigmax_ge (fun d => `|entry a d|))|];
    rewrite mem_iota.
pose h a i d := if a == Z then 1 else if i == 0%N then entry a d + K else if d == spelling M rest a i then 0
  else K + K.
pose u (_ a : nat) := if a == Z then K - (K + K) *+ Z else 1.
have [||w H] := @contains_shallow Z.+1 (fun a s x => \top_(i <- s) h a i (x i))
  (fun a i d => Num.max (h a i d) 0) regular_F _ _ _ u enough.
- by move=> a i x; rewrite big_cons big_nil.
- by move=> a n parts x n0; rewrite relu max top_of_tops.
exists w => x grid; rewrite score_unshared // H // -looks_up // big_ord_recr /=.
have members := perm_mem all_patches.
rewrite (@top_is _ _ _ 0%N) ?members ?mem_head /h /u ?eqxx ?ler01 //.
rewrite (eq_bigr (fun a : 'I_Z => (a == number M rest x :> nat)%:R * (entry a (x 0%N) - K) + (K + K))) =>
  [|a _].
  rewrite big_split /= (sum_single (fun a => entry a _ - K)) ?spelled // sumr_const card_ord.
  by set all := _ *+ Z; ring.
rewrite ltn_eqF // mul1r -spells //; have /andP[low high] := bounded a _ (ltn_ord a) (grid 0%N).
case: allP => [same|/allP/allPn[i is_in /negbTE differs]].
  rewrite (@top_is _ _ _ 0%N) ?members ?mem_head //= => [|j]; first by ring.
  by rewrite members => /predU1P[->|is_in] //; rewrite rest_not_first ?same.
rewrite (@top_is _ _ _ i) ?members ?inE ?is_in ?orbT ?(rest_not_first is_in) ?differs ?mul0r ?add0r // => j _.
by case: eqP => [->|_] //; case: ifP.
Qed.

End Table.

(** ** A final sum or average

    Two patches under different children of the root contribute separately, so the score has no
    mixed difference in them. *)

Theorem sum_not_universal r n child : layout net = Node r n child ->
  pooling net = Average \/ pooling net = Sum ->
  well_formed net -> (2 <= M)%N -> (2 <= n)%N -> ~ universal net F.
Proof.
move=> root adds /well_formedP[M0 + + members] M2 n2; rewrite root in members * => /wideP[_ n0 filled] once.
have [[i i0] [j j1]] := (has_leaf (filled 0%N n0), has_leaf (filled 1%N n2)).
have [iN jN] : (i < patches net)%N /\ (j < patches net)%N.
  by rewrite -!members; split; apply/leavesP; [exists 0%N | exists 1%N].
have ij : (j == i) = false by apply/eqP => E; rewrite E in j1; have := same_child once n0 n2 i0 j1.
case/(_ (fun s => (nth 0%N s i * nth 0%N s j)%:R)) => w same.
pose x (a b : bool) : input := fun l => if l == i then a else if l == j then b else false.
have entry a b : score net F w (x a b) = (a * b)%:R.
  rewrite same => [|l]; last by rewrite /x; do 2?case: ifP => _; lia.
  by rewrite !(nth_map 0%N) ?size_iota // !nth_iota // /x !add0n ij !eqxx.
suff : score net F w (x true true) + score net F w (x false false) =
  score net F w (x true false) + score net F w (x false true).
  by rewrite !entry /= !addr0 => /eqP; rewrite oner_eq0.
rewrite /score root /= -!big_split; apply: eq_bigr => c _ /=; rewrite -!mulrDr; congr (_ * _).
pose v a b k := activate (activation net) (conv net F (child k) (below k (tied (shared net) w)) (x a b) c).
suff E : \sum_(k < n) (v true true k + v false false k) = \sum_(k < n) (v true false k + v false true k).
  by rewrite !big_split in E; case: adds => ->; rewrite /= -?mulrDl; [congr (_ / _)|].
apply: eq_bigr => k _; have local a b a' b' :=
  @conv_local _ net F _ _ (below k (tied (shared net) w)) (x a b) (x a' b') c (filled k (ltn_ord k)).
have [ik|ik] := boolP (i \in leaves (child k)).
  rewrite /v (local true true true false) ?(local false false false true) // => l lk; rewrite /x;
    case: eqP => // _.
    by case: eqP lk => // -> jk; have := same_child once (ltn_ord k) n2 jk j1;
      rewrite (same_child once (ltn_ord k) n0 ik i0).
  by case: eqP lk => // -> jk; have := same_child once (ltn_ord k) n2 jk j1;
    rewrite (same_child once (ltn_ord k) n0 ik i0).
by rewrite addrC /v (local true true false true) ?(local false false true false) // => l lk;
  rewrite /x (negbTE (memPn ik _ lk)).
Qed.

(** ** Shared weights

    They cannot tell the first two patches of a window apart. *)

Lemma pool_swap kind n (v v' : nat -> R) : v 0%N = v' 1%N -> v 1%N = v' 0%N -> (forall k, v k.+2 = v' k.+2) ->
  pool kind n.+2 v = pool kind n.+2 v'.
Proof.
have commutes (unit : R) (op : Monoid.com_law unit) (a b : nat -> R) : a 0%N = b 1%N -> a 1%N = b 0%N ->
    (forall k, a k.+2 = b k.+2) -> \big[op/unit]_(k < n.+2) a k = \big[op/unit]_(k < n.+2) b k.
  move=> E0 E1 E; rewrite !big_ord_recl /= E0 E1 Monoid.mulmCA; do 2!congr (op _ _).
  by apply: eq_bigr => k _; apply: E.
have bounds (a b : nat -> R) : a 0%N = b 1%N -> a 1%N = b 0%N -> (forall k, a k.+2 = b k.+2) ->
    pool Max n.+2 a <= pool Max n.+2 b.
  by move=> E0 E1 E; have [[|[|k]] lt ->] := max_attained a (ltn0Sn n.+1); rewrite ?E0 ?E1 ?E max_ge.
move=> E0 E1 E; case: kind; [exact: commutes | | congr (_ / _); exact: commutes | exact: commutes].
by apply/le_anti; rewrite !bounds.
Qed.

Theorem shared_not_universal window r L : layout net = regular window r L.+1 0 -> shared net ->
  well_formed net -> (2 <= M)%N -> (2 <= window 0)%N -> (2 <= patches net)%N -> ~ universal net F.
Proof.
move=> root sharing formed M2 wide2 N2 /(_ (fun s => (nth 0%N s 0)%:R))[w same].
pose x i : input := fun l => l == i.
have entry i : score net F w (x i) = (0 == i)%N%:R.
  by rewrite same => [|l]; [case: patches N2 | rewrite /x; lia].
suff : score net F w (x 0%N) = score net F w (x 1%N) by rewrite !entry => /eqP; rewrite oner_eq0.
rewrite /score root sharing; move: (tied true w) (tied_by_depth w) => {same entry root}.
suff H j c (u : weights R) : by_depth u ->
    conv net F (regular window r L.+1 j) u (x 0%N) c =
      conv net F (regular window r L.+1 j) u (x 1%N) c by apply: H.
elim: L j c u => [|l IH] j c u depth; apply: eq_bigr => a _; congr (_ * _); last first.
  by apply: pool_ext => k; congr activate; apply/IH/below_by_depth.
case: j => [|j]; last first.
  by apply: pool_ext => k /=; rewrite /x; do 2!(case: eqP => [|_]; first by lia).
case: (window 0%N) wide2 => [|[|n]] // _.
by apply: pool_swap => //=; rewrite /below (depth [:: 0%N] [:: 1%N]).
Qed.

End Universality.
